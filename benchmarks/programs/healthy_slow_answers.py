"""Ctrl+C ends a program that waits on one line nearly all the time, but is not stuck.

{"bound": ["waiting"], "names": "ask", "stop_after": 5}
"""
import subprocess

answers = subprocess.Popen(["sh", "-c", "for n in $(seq 30); do sleep 0.5; echo; done"], stdout=subprocess.PIPE)


def ask():
    return answers.stdout.readline()


while ask():
    pass
