"""A small cookery course with timed captions. Each lesson has a greeting, three explanations and a sign-off."""

from tests.support.courses import write_files

SECONDS_PER_SENTENCE, PAUSE_SECONDS = 6, 2
LESSONS = {
    "bread": (
        "Hello and welcome. In this video you'll learn about yeast, kneading and the oven.",
        """Let's start by waking the yeast. Stir it into warm water with a spoon of sugar. The water should feel like a
        bath, since heat kills the yeast. After ten minutes it foams, and that shows that the yeast is alive.""",
        """Now we knead the dough on a floured table. Push it away with the heel of your hand, fold it back and turn it.
        Kneading builds gluten, which makes the dough stretchy. It is ready when a thin piece lets light through.""",
        """Next comes the crust. Put a tray of boiling water on the floor of the oven. Its steam keeps the surface soft
        while the loaf rises. Then the crust turns brown, shiny and crisp.""",
        "Thanks for watching. In the next video we leave yeast, kneading and the oven behind.",
    ),
    "knives": (
        "Hi, my name is on the screen. This lesson covers sharpening, onions and storage.",
        """First we sharpen a blunt knife on a whetstone. Soak the stone, and hold the blade at twenty degrees. Draw the
        edge across it ten times on each side. A sharp edge slices a sheet of paper without tearing it.""",
        """Now let's chop an onion without tears. Chill it in the fridge for half an hour beforehand. The cold slows the
        gas that stings your eyes. Leave the root on, because it holds the layers together.""",
        """Finally, a word on storage. A drawer knocks blades against forks and dulls them. A magnetic strip on the wall
        keeps them dry and apart. Never leave one lying in a sink full of dishes.""",
        "See you next time.",
    ),
    "eggs": (
        "Welcome back to the kitchen.",
        """To poach an egg, bring a pan to a gentle simmer. Add a splash of vinegar, which helps the white to set. Swirl
        the pan and slide the egg into the middle. Lift it out after three minutes, while the yolk is still runny.""",
        """Another question is whether an egg is fresh. Drop it into a glass of cold water. A fresh one sinks and lies
        flat on the bottom. An old one floats, because air has seeped through its shell.""",
        """Now for meringue. Whisk the whites in a clean bowl until they form stiff peaks. One drop of fat will stop
        them from rising. Add the sugar slowly, and dry the meringue at a low heat.""",
        "Thank you for watching.",
    ),
}
TITLES = {"bread": "Baking bread", "knives": "Knife skills", "eggs": "Cooking with eggs"}
# Each with its lesson and the part that answers it.
QUESTIONS = {
    "yeast": ("How can I tell that my yeast is alive?", "bread", 1),
    "knead": ("Why do we knead dough?", "bread", 2),
    "crust": ("How do I get a crisp crust?", "bread", 3),
    "sharpen": ("How do I sharpen a knife?", "knives", 1),
    "onion": ("How can I chop onions without crying?", "knives", 2),
    "fresh": ("How do I know whether an egg is fresh?", "eggs", 2),
}
UNANSWERED = {"war": "Which treaty ended the Thirty Years' War?", "roots": "Solve $x^2 - 5x + 6 = 0$ by factoring."}


def timed_parts(lesson):
    """Each part as its cues: a start, an end and a sentence."""
    parts, start = [], 0
    for part in LESSONS[lesson]:
        cues = []
        for sentence in " ".join(part.split()).removesuffix(".").split(". "):
            cues.append((start, start + SECONDS_PER_SENTENCE, f"{sentence}."))
            start += SECONDS_PER_SENTENCE
        parts.append(cues)
        start += PAUSE_SECONDS
    return parts


def answer_to(question):
    """The video, the start and the end."""
    _, lesson, part = QUESTIONS[question]
    cues = timed_parts(lesson)[part]
    return lesson, cues[0][0], cues[-1][1]


def kitchen_course(folder, questions=None):
    def clock(seconds):
        return f"{seconds // 60:02}:{seconds % 60:02}.000"

    files = {
        "videos.jsonl": [
            {"video_id": name, "title": title, "url": f"https://example.org/{name}"} for name, title in TITLES.items()
        ]
    }
    for lesson in LESSONS:
        cues = (f"{clock(start)} --> {clock(end)}\n{text}" for part in timed_parts(lesson) for start, end, text in part)
        files[f"{lesson}.vtt"] = "\n\n".join(["WEBVTT", *cues]) + "\n"
    if questions is None:
        questions = {name: text for name, (text, _, _) in QUESTIONS.items()} | UNANSWERED
    if questions:
        files["exercises.jsonl"] = [{"exercise_id": name, "text": text} for name, text in questions.items()]
    return write_files(folder, files)
