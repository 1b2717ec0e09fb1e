"""A page as a real browser shows it."""

import html
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

HOSTILE_NAME = "<img src=x onerror=alert(1)> $^$ {{7*7}} & 鍵"
_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *("--allow-file-access-from-files", "--dump-dom"),
)
# A report allows no script of its own, so one looks in from a frame around it.
_ONLOOKER = """<meta charset="utf-8"><pre id="seen"></pre><script>
function look(page) {
  document.getElementById("seen").textContent = JSON.stringify({
    text: page.body.innerText,
    pictures: [...page.images].map(image => image.naturalWidth > 0),
    outside: page.querySelectorAll('script, [src]:not([src^="data:"])').length,
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
  });
}
</script><iframe width="420" src="%s" onload="look(this.contentDocument)"></iframe>"""


def look_at(page, chromium):
    """On a phone's width: its text, which pictures drew, and whether it reaches outside itself."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        (onlooker := Path(folder, "look.html")).write_text(_ONLOOKER % page.as_uri())
        as_root = ["--no-sandbox"] * (os.geteuid() == 0)
        command = [chromium, *_FLAGS, *as_root, f"--user-data-dir={folder}/user", onlooker.as_uri()]
        shown = subprocess.run(command, capture_output=True, text=True, timeout=180, check=True)
    return json.loads(html.unescape(re.search('id="seen">(.*?)</pre>', shown.stdout, re.S)[1]))
