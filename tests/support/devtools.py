"""Exporting a HAR file with Chromium's own DevTools, as a person does from the Network panel."""

import contextlib
import shutil

from support.servers import free_port

EXPORT = """async sanitize => {
  const HAR = await import("./models/har/har.js"), Logs = await import("./models/logs/logs.js");
  const Common = await import("./core/common/common.js");
  let text = "";
  const file = {write: async data => { text += data; }, close: async () => {}};
  const requests = Logs.NetworkLog.NetworkLog.instance().requests();
  await HAR.Writer.Writer.write(file, requests, {sanitize}, new Common.Progress.Progress());
  return text;
}"""
FINISHED = """async () => {
  const Logs = await import("./models/logs/logs.js");
  return Logs.NetworkLog.NetworkLog.instance().requests().filter(r => r.finished).map(r => r.url());
}"""


class DevTools:
    def __init__(self, page, panel):
        self.page, self._panel = page, panel

    def fetch(self, script, url, *arguments):
        """Run a script that fetches `url`, and wait until the panel has its end."""
        self.page.evaluate(script, [url, *arguments])
        return self.has_seen(url, tries=100)

    def has_seen(self, url, tries):
        for _ in range(tries):
            if url in self._panel.evaluate(FINISHED):
                return True
            self.page.wait_for_timeout(50)
        return False

    def export(self, sanitize):
        return self._panel.evaluate(EXPORT, sanitize)


@contextlib.contextmanager
def devtools(browser_type, url):
    """A page at `url`, with the Network panel recording."""
    port = free_port()
    flags = [
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        f"--remote-debugging-port={port}",
        f"--remote-allow-origins=http://127.0.0.1:{port}",
    ]
    with browser_type.launch(executable_path=shutil.which("chromium"), args=flags) as browser:
        page, panel = browser.new_page(), browser.new_page()
        target = page.context.new_cdp_session(page).send("Target.getTargetInfo")["targetInfo"]
        socket = f"127.0.0.1:{port}/devtools/page/{target['targetId']}"
        panel.goto(f"http://127.0.0.1:{port}/devtools/inspector.html?ws={socket}&panel=network")
        panel.wait_for_selector(".network.panel", state="attached")
        tools = DevTools(page, panel)
        for _ in range(20):  # it records only once it has attached
            page.goto(url)
            if tools.has_seen(url, tries=10):
                break
        yield tools
