"""A queue's four workers take turns, since each holds a lock while it waits.

{"bound": ["waiting"], "names": "send_mail"}
"""
import queue
import threading
import time

jobs, outbox = queue.Queue(), threading.Lock()


def send_mail():
    time.sleep(0.03)


def work():
    while True:
        jobs.get()
        with outbox:
            send_mail()
        jobs.task_done()


for _ in range(4):
    threading.Thread(target=work, daemon=True).start()
for number in range(80):
    jobs.put(number)
jobs.join()
