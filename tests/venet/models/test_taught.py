"""The paper's networks by the taught recipe."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from storage.lake import Lake
from tasks.matching.cached_encoder import with_cached_vectors
from tasks.runtime.stage_cache import StageCache
from tests.support.courses import LESSONS, QUESTIONS
from venet.captions.sentences import Sentence
from venet.models import PAPER_MODELS, model_class
from venet.models.base import ModelSettings
from venet.models.content import ExerciseContent, Labels, SegmentContent, TrainingCorpus, VideoContent
from venet.models.paper.baselines import new_network
from venet.models.paper.blocks import Dimensions, VideoBatch
from venet.models.paper.model import VenetModel
from venet.models.texts import held_out_sentences, training_sentences


def said(text):
    return Sentence(0, 1, text, len(text.split()))


VIDEOS = [VideoContent([SegmentContent(text, sentences=[said(text)])], title=name) for name, text in LESSONS.items()]
EXERCISES = [ExerciseContent(text) for text in QUESTIONS.values()]
WITHOUT_LINKS = TrainingCorpus(VIDEOS, EXERCISES)


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    return with_cached_vectors(ModelSettings(max_epochs=10), StageCache(Lake(tmp_path_factory.mktemp("lake"))))


@pytest.fixture(scope="module")
def model(settings):
    return VenetModel.fit(WITHOUT_LINKS, settings)[0]


def scores_of(model, videos=VIDEOS):
    return model.calibrate(model.video_similarities(model.encode_videos(videos), model.encode_exercises(EXERCISES)))


@pytest.mark.slow
def test_a_course_without_links_is_learned_and_the_network_needs_no_teacher_to_score(model, tmp_path, monkeypatch):
    model.save(tmp_path / "model")
    monkeypatch.setattr("venet.models.paper.model.PlusModel", None)
    loaded = VenetModel.load(tmp_path / "model", ModelSettings())
    assert np.array_equal(scores_of(loaded), scores_of(model)) and scores_of(loaded).argmax(axis=1).tolist() == [
        0,
        1,
        2,
    ]


@pytest.mark.slow
def test_each_segment_of_an_unseen_video_matches_its_own_question(model):
    spliced = VideoContent([SegmentContent(text) for text in LESSONS.values() for _ in range(3)])
    scores = model.segment_similarities(model.encode_videos([spliced])[0], model.encode_exercises(EXERCISES))
    assert (scores.argmax(axis=0) // 3).tolist() == [0, 1, 2]


@pytest.mark.slow
def test_a_link_and_a_wrong_mark_move_their_pairs(model, settings):
    groups = [frozenset(name) for name in "abc"]
    labels = Labels({0: [1]}, [frozenset("ab"), *groups[1:]], groups, dissimilar={0: [0]})
    taught = scores_of(VenetModel.fit(replace(WITHOUT_LINKS, labels=labels), settings)[0])
    assert taught[0, 1] > scores_of(model)[0, 1] and taught[0, 0] < scores_of(model)[0, 0]


@pytest.mark.slow
def test_a_teaching_that_was_cut_off_goes_on_to_the_same_model(model, settings, tmp_path):
    def cut_off(stage, done, total):
        if (done, total) == (6, 10):
            raise KeyboardInterrupt

    resuming, epochs = replace(settings, resume_file=tmp_path / "epochs"), []
    with pytest.raises(KeyboardInterrupt):
        VenetModel.fit(WITHOUT_LINKS, resuming, cut_off)
    resumed, _ = VenetModel.fit(WITHOUT_LINKS, resuming, lambda _, done, total: total == 10 and epochs.append(done))
    assert epochs[0] == 6 and np.array_equal(scores_of(resumed), scores_of(model))


@pytest.mark.slow
def test_a_step_that_does_not_fit_the_memory_is_halved(settings, monkeypatch):
    network = type(new_network("textcnn-seg", Dimensions(2)))
    encode, sizes = network.encode_videos, []

    def encode_if_small(self, batch):
        sizes.append(len(batch.segment_counts))
        if len(batch.segment_counts) > 2:
            raise torch.OutOfMemoryError
        return encode(self, batch)

    monkeypatch.setattr(network, "encode_videos", encode_if_small)
    model, _ = model_class("textcnn-seg").fit(WITHOUT_LINKS, replace(settings, max_epochs=2))
    assert max(sizes) > 2 and scores_of(model).shape == (3, 3)


@pytest.mark.parametrize("name", PAPER_MODELS)
def test_every_network_reads_phrases_whatever_their_padding(name):
    torch.manual_seed(0)
    network = new_network(name, Dimensions(0, word=6, units=8, reads_phrases=True)).eval()
    segments, exercises = torch.randn(2, 3, 6), torch.randn(2, 2, 6)

    def scores(padding):
        words, asked = (torch.nn.functional.pad(each, (0, 0, 0, padding)) for each in (segments, exercises))
        batch = VideoBatch(words, torch.empty(0, 3, 72, 96), torch.tensor([-1, -1]), [2])
        return network(network.encode_videos(batch), network.encode_exercises(asked)).detach()

    np.testing.assert_allclose(scores(0), scores(4), atol=1e-6)
    assert (scores(0)[:, 0] != scores(0)[:, 1]).all()


def test_no_sentence_is_both_trained_on_and_held_out():
    sentences = [f"This is sentence number {number} of a rather dull lesson." for number in range(40)]
    video = VideoContent([SegmentContent(sentences=[*map(said, [*sentences, "Too short."])])])
    assert sorted(held_out_sentences(video) + training_sentences(video)) == sorted(sentences)
    assert 0 < len(held_out_sentences(video)) < 20
