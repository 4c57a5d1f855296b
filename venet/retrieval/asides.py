"""What a teacher says that is only about the lesson: a greeting, an outline or a sign-off."""

import re

_ABOUT_THE_LESSON = re.compile(
    r"\b(?:(?:this|next|last|previous|following|future|later|earlier|other|few|couple of) "
    r"(?:videos?|tutorials?|lessons?|lectures?|presentations?|series|movies?|courses?)"
    r"|^(?:hi|hello|hey|welcome|good (?:morning|afternoon|evening))|welcome (?:back|to)|my name is"
    r"|thanks? (?:you )?for (?:watching|listening|joining)|stay tuned|see you (?:in|next|soon|later)|subscribe"
    r"|you(?:'ll| will) learn|(?:you|we)(?:'ve| have)? learned|to recap|hope(?:fully)? (?:you|that|this)"
    r"|(?:cette|prochaine) vidéo|bonjour|bienvenue|à bientôt|(?:este|próximo|siguiente) v[ií]deo|hola|bienvenid[oa]s?"
    r"|olá|(?:diesem|nächsten) video|willkommen)\b|(?:本|这个|下一?个)视频|大家好|欢迎|谢谢观看|इस वीडियो|नमस्ते"
)
"""For lower case. Ignoring case would take twice as long, and every line of the course is searched."""


def is_about_the_lesson(text: str) -> bool:
    return bool(_ABOUT_THE_LESSON.search(text.lower().replace("’", "'")))
