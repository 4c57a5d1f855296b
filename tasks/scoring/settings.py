"""The settings of `relate`. `score` and `clips` have only the device."""

from tasks.training.settings import EncoderSettings
from venet.recommend import DEFAULT_METHOD, Method


class RelateSettings(EncoderSettings):
    """How related videos are found."""

    recommender: Method = DEFAULT_METHOD
    """The method behind `related_videos`."""
