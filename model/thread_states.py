"""What a sampled thread is doing."""


class ThreadState:
    """Plain integers, as they are compared with arrays. All after GIL are kinds of waiting."""

    UNKNOWN = 0
    COMPUTING = 1  # or ready to, while the cores are taken
    GIL = 2
    LOCK = 3  # also a queue, an event or a join
    SLEEP = 4
    CHILD = 5  # for a process to end
    PIPE = 6
    NETWORK = 7  # a socket, or a selector
    DISK = 8
    TERMINAL = 9
    AWAIT = 10  # the one coroutine that the program waits for
    AWAITS = 11  # one of several coroutines that wait side by side


# How a recording spells each, in the order of their numbers.
STATE_LETTERS = b"?cglswpndtaA"
