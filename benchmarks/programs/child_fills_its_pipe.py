"""The parent waits for a child that waits for its output to be read.

{"bound": ["stuck"], "names": "export_log", "stop_after": 5}
"""
import subprocess


def export_log():
    subprocess.Popen(["seq", "1000000"], stdout=subprocess.PIPE).wait()


export_log()
