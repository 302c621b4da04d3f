"""Of two spawned stages, the consumer is slow, and the producer waits for room in the queue.

{"bound": ["cpu"], "names": "resize"}
"""
import multiprocessing


def read_images(images):
    for number in [*range(60), None]:
        images.put(number)
        sum(range(200_000))


def resize():
    sum(range(3_000_000))


def write_images(images):
    while images.get() is not None:
        resize()


if __name__ == "__main__":
    context = multiprocessing.get_context("spawn")
    images = context.Queue(2)
    stages = [context.Process(target=stage, args=[images]) for stage in (read_images, write_images)]
    for stage in stages:
        stage.start()
    for stage in stages:
        stage.join()
