"""An Open edX problem: XHTML with responses, inputs, hints and graders in it."""

import re
from html import escape
from xml.etree.ElementTree import Element

from tasks.sources.packages.html import GAP, block, choice_list, dropdown, from_plain, plain_line, shuffled
from tasks.sources.packages.xml import inner_html, outer_html, words_of
from venet.exercises.platforms import picture_tag
from venet.text.decoding import parse_json

_HINTS = re.compile(r"solution|hint|hintpart|(?:choice|option|compound|correct|stringequal|regexp)hint")
_HINT_GROUPS = ("demandhint", "hintgroup", "solutionset", "targetedfeedbackset")
_KEYS_AND_GRADERS = (
    *("answer", "additional_answer", "responseparam", "codeparam", "style", "include", "answer_display"),
    *("grader_payload", "initial_display", "stringhint", "numericalhint", "formulahint"),
)
_CHOICE_GROUPS = ("choicegroup", "checkboxgroup", "radiogroup", "radiotextgroup", "checkboxtextgroup")
_INPUTS = re.compile(r"textline|textbox|filesubmission|schematic|crystallography|\w+input")
_BLOCKS = re.compile(r"\w+response|label|description|text|question|legend")
_QUOTED_OPTION = re.compile(r"""'((?:\\.|[^'\\]|'(?!\s*[,)\]]|\s*$))*)'|"((?:\\.|[^"\\])*)\"""")
_SCRIPT_VARIABLE = re.compile(r"^(\w+)\s*=", re.MULTILINE)

Parts = tuple[str, list[str]]
"""A question and its hints, as HTML."""


def problem_parts(problem: Element) -> Parts | None:
    """None for a problem that is only text."""
    if not any(element.tag.endswith("response") or _INPUTS.fullmatch(element.tag) for element in problem.iter()):
        return None
    writer = _ProblemWriter(problem)
    html = inner_html(problem, writer.rewrite)
    # A script draws values for its variables, which the text names as $x. They would be taken for formulas.
    scripts = [script.text or "" for script in problem.iter("script") if "python" in script.get("type", "")]
    if names := {name for script in scripts for name in _SCRIPT_VARIABLE.findall(script)}:
        variable = re.compile(rf"\$(?:\{{({'|'.join(names)})\}}|({'|'.join(names)})\b)")
        return variable.sub(r"\1\2", html), [variable.sub(r"\1\2", hint) for hint in writer.hints]
    return html, writer.hints


class _ProblemWriter:
    """Writes what a learner sees of a problem, and collects what is shown only later."""

    def __init__(self, problem: Element) -> None:
        self.hints: list[str] = []
        self._words = words_of(problem)

    def rewrite(self, element: Element) -> str | None:
        tag = element.tag
        if tag == "math":  # which is MathML, or else TeX
            return outer_html(element) if len(element) else f"\\({inner_html(element).strip().strip('$')}\\)"
        if _HINTS.fullmatch(tag) or tag == "targetedfeedback":
            self.hints.append(inner_html(element, self.rewrite))
            return ""
        if tag in _HINT_GROUPS:
            inner_html(element, self.rewrite)
            return ""
        if tag in _KEYS_AND_GRADERS or (tag == "script" and not element.get("type", "").startswith("math/")):
            self.hints += [inner_html(hint, self.rewrite) for hint in element.iter("correcthint")]
            return ""
        if tag in _CHOICE_GROUPS or _INPUTS.fullmatch(tag):
            return self._label(element) + self._input(element)
        if tag in ("startouttext", "endouttext"):
            return ""
        return block(inner_html(element, self.rewrite)) if _BLOCKS.fullmatch(tag) else None

    def _label(self, element: Element) -> str:
        """Older problems repeat their question in this attribute, for screen readers."""
        label = " ".join(element.get("label", "").split())
        return "" if _letters(plain_line(label)) in _letters(self._words) else block(from_plain(label))

    def _input(self, element: Element) -> str:
        if element.tag in _CHOICE_GROUPS:
            for hint in element.iterfind("compoundhint"):
                self.rewrite(hint)
            return choice_list([inner_html(choice, self.rewrite) for choice in element.iterfind("choice")])
        if element.tag == "optioninput":
            options = [inner_html(option, self.rewrite) for option in element.iterfind("option")]
            quoted = _QUOTED_OPTION.findall(element.get("options", ""))
            return dropdown(
                options or [from_plain((single or double).replace("\\'", "'")) for single, double in quoted]
            )
        if element.tag == "drag_and_drop_input":
            labels = [from_plain(each.get("label", "").replace("_", " ")) for each in element.iter("draggable")]
            return picture_tag(element.get("img", "")) + choice_list(shuffled(labels))
        if element.tag == "imageinput":
            return picture_tag(element.get("src", ""), element.get("alt", ""))
        if element.tag == "annotationinput":
            shown = [
                words_of(element.find(tag)) for tag in ("title", "text", "comment", "comment_prompt", "tag_prompt")
            ]
            options = [from_plain(words_of(option)) for option in element.iter("option")]
            return "".join(block(from_plain(text)) for text in shown) + choice_list(options)
        return GAP + escape(element.get("trailing_text", ""))


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", text).casefold()


def drag_and_drop_parts(element: Element) -> Parts:
    data = parse_json(element.get("data", "{}"))
    items, zones = data.get("items", []), data.get("zones", [])
    choices = [*(zone.get("title", "") for zone in zones), *shuffled(item.get("displayName", "") for item in items)]
    background = picture_tag(data["targetImg"], data.get("targetImgDescription", "")) if data.get("targetImg") else ""
    feedback = [text for owner in (*items, data) for text in owner.get("feedback", {}).values()]
    return block(element.get("question_text", "")) + background + choice_list(choices), feedback
