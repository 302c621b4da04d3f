"""Drives the browser. Its tests know only arguments, keys and screens; what else it takes is kept here."""

import asyncio

from profwalk.model.cancelling import CancelledError
from profwalk.tui.browser.browser import Browser
from profwalk.tui.browser.keys import ACTION_OF
from profwalk.tui.browser.panes import PANES
from profwalk.tui.cli import commands
from profwalk.tui.cli.arguments import parse
from profwalk.tui.session.opening import Opening
from screens import Screen

KEY_NAMES = list(ACTION_OF)
PANE_KEY_NAMES = [key for pane in PANES for action in pane.actions for key in action.keys.split()]
COMMAND_NAMES = commands.names()


def _opened(arguments):
    opening = Opening(
        parse([str(argument) for argument in arguments], stdin_is_terminal=True), is_for_browser=True
    )
    opening.on_screen()  # A long load waits for that.
    if not opening.is_following:
        opening.wait(30)
    return opening


class Host:
    """Stands in for the terminal, and notes what it is asked. Background work waits in `jobs`."""

    def __init__(self):
        self.requests, self.jobs = [], []

    def leave(self):
        self.requests.append(("leave",))

    def pause(self):
        self.requests.append(("pause",))

    def edit(self, source):
        self.requests.append(("edit", source.path, source.line))

    def copy_to_clipboard(self, text):
        self.requests.append(("copy", text))

    def in_background(self, work):
        self.jobs.append(work)


class Driver:
    """The browser as `profwalk ARGUMENTS` opens it, with no terminal and no threads."""

    def __init__(self, *arguments, size=(80, 24)):
        self.host, self._opening = Host(), _opened(arguments)
        opening = self._opening
        self._browser = Browser(opening.lens(), self.host, opening.source_roots, opening.is_following)
        self.resize(size)
        self.screen()

    def resize(self, size):
        self.size = size
        self._browser.resize(*size)

    def screen(self):
        return Screen(self._browser.render(), self.host.requests)

    def send(self, key):
        """One key, by its name in the key table, or a click at (x, y). Nothing is drawn."""
        if isinstance(key, tuple):
            self._browser.click(*key)
        else:
            self._browser.press(" " if key == "space" else key)

    def cancel(self, key, at_stage):
        """Press Esc while a key is at that stage of its work, from 1. False if it came too late."""
        flag = self._browser.state.cancel

        def is_set():
            nonlocal at_stage
            at_stage -= 1
            return at_stage <= 0

        flag.is_set = is_set
        try:
            self.send(key)
        except CancelledError:
            return True
        finally:
            del flag.is_set
        return False

    def finish_jobs(self):
        while self.host.jobs:
            if then := self.host.jobs.pop(0)():
                then()

    def press(self, keys):
        """Keys between spaces, or a click. As for a patient user, each is finished and drawn before the next."""
        for key in [keys] if isinstance(keys, tuple) else keys.split():
            self.send(key)
            self.finish_jobs()
            self._browser.render()
        return self.screen()

    def after_first_screen(self):
        """What the app does in the background, once it shows the browser."""
        self._opening.after_answer()

    def read_new_runs(self):
        self._browser.add_runs(self._opening.new_runs())
        self.finish_jobs()
        return self.screen()


def through_the_app(arguments, groups, size=(80, 24)):
    """The screen that the Textual app paints after each group of keys, or click. This is much slower."""
    from profwalk.tui.terminal.app import ProfwalkApp
    from profwalk.tui.terminal.host import TerminalHost

    app = ProfwalkApp(TerminalHost(_opened(arguments)), ascii_only="--ascii" in arguments)

    def painted():
        strips = (app.canvas.render_line(y) for y in range(app.size.height))
        lines = [[(s.text, str(s.style) if s.style else "") for s in strip] for strip in strips]
        return Screen(lines, [("copy", app.clipboard)] if app.clipboard else [])

    async def drive():
        screens = []
        async with app.run_test(size=size) as pilot:
            for group in groups:
                await (pilot.click(offset=group) if isinstance(group, tuple) else pilot.press(*group.split()))
                while not app.engine.wait(0.01):
                    await pilot.pause()
                await pilot.pause()
                screens.append(painted())
        return screens

    return asyncio.run(drive())
