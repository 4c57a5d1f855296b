"""What is particular to YouTube: its addresses, the ways in which it turns a client away, and its JavaScript."""

import re

from yt_dlp.extractor.youtube import YoutubeIE, YoutubeTabIE
from yt_dlp.globals import supported_js_runtimes

from tasks.sources.http.crawl import CheckStep

# yt-dlp has no error class for these. The words are those of its extractor/youtube/_video.py.
BOT_CHECK = re.compile(
    r"confirm you.re not a bot|requiring a captcha|rate-limited by YouTube|isn.t available, try again later"
    r"|IP is likely being blocked"
)
JS_RUNTIMES = ("deno", "node")
NOTICES = {
    "account cookies are no longer valid": (
        "YouTube no longer accepts the cookies in cookies_file. Export them from the browser again."
    ),
    "No supported JavaScript runtime": (
        "yt-dlp has no JavaScript runtime that is new enough, so YouTube may offer fewer formats or none. "
        "Install a recent Deno or Node."
    ),
}
"""What a run says, by the words of the warning from yt-dlp that calls for it."""


def is_youtube_video(url: str, youtube_url: str) -> bool:
    return bool(YoutubeIE.suitable(url)) or url.startswith(f"{youtube_url.rstrip('/')}/watch?")


def is_on_youtube(url: str) -> bool:
    return bool(YoutubeIE.suitable(url) or YoutubeTabIE.suitable(url))


def check_js_runtime(is_needed: bool) -> CheckStep:
    """Tests for a runtime that yt-dlp can use. The installed yt-dlp knows where to look, and for which versions."""
    name = "JavaScript runtime"
    too_old = []
    wanted = []
    for program in JS_RUNTIMES:
        runtime = supported_js_runtimes.value[program]()
        if runtime.info and runtime.info.supported:
            return CheckStep(name, "ok", f"{program} {runtime.info.version}")
        if runtime.info:
            too_old.append(f"{program} {runtime.info.version} is too old")
        wanted.append(f"{program} {'.'.join(map(str, runtime.MIN_SUPPORTED_VERSION))}")
    cause = " and ".join(too_old) or "none is on the PATH"
    detail = f"yt-dlp needs one for YouTube's videos, and {cause}. Install {' or '.join(wanted)}, or a later version."
    return CheckStep(name, "failed" if is_needed else "warning", detail)
