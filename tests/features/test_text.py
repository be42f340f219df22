"""Free text as a kind of column: its terms, its held-out scores, its privacy, and encoders."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

import ordinalkit as ok
from ordinalkit.features.kinds.text import MAX_CHARACTERS
from ordinalkit.features.text import embedder, pretrained
from ordinalkit.features.text.corpus import Corpus
from ordinalkit.features.text.tfidf import WordNgrams
from ordinalkit.features.text.word_statistics import WordMeans
from ordinalkit.solvers import ridge

MINILM = "Xenova/all-MiniLM-L6-v2"
ENGLISH = (
    ["awful", "poor", "decent", "lovely"],
    ["the", "dress", "was", "really", "fabric", "and", "size", "quite", "colour"],
)


def reviews(n=300, seed=0, words=ENGLISH, space=" "):
    rng, (telling, idle) = np.random.default_rng(seed), words
    stars = rng.integers(0, 4, n)
    said = np.where(rng.random(n) < 0.9, stars, rng.integers(0, 4, n))
    texts = [space.join(rng.permutation([telling[k], *rng.choice(idle, 6)])) for k in said]
    return pd.DataFrame(
        {"review": texts, "price": rng.uniform(10, 90, n).round(), "stars": stars + 1}
    )


def error(model, table):
    return ok.metrics.mae(table.stars, model.predict(table))


@pytest.mark.parametrize(
    ("words", "space"),
    [
        (ENGLISH, " "),
        (
            (
                ["ужасно", "плохо", "нормально", "прекрасно"],
                ["платье", "было", "очень", "ткань", "и", "размер", "цвет"],
            ),
            " ",
        ),
        (
            (
                ["糟糕", "不好", "一般", "完美"],
                ["裙子", "真的", "面料", "尺寸", "颜色", "这个", "我们"],
            ),
            "",
        ),
    ],
)
def test_text_is_used_in_any_script(words, space):
    table = reviews(words=words, space=space)
    auto = ok.AutoOrdinal(members=["pom"]).fit(table[["review", "price"]], table.stars)
    assert auto.schema_["review"].kind == "text"
    assert error(auto, reviews(seed=1, words=words, space=space)) < 0.3


def test_the_terms_are_those_of_scikit_learn():
    texts = reviews().review.tolist()
    terms = WordNgrams(Corpus.of(texts))
    (ours,) = terms.factors(terms.vocabulary(np.arange(len(texts))))
    theirs = TfidfVectorizer(
        ngram_range=(1, 2), min_df=3, sublinear_tf=True, smooth_idf=False
    ).fit_transform(texts)
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


def test_held_out_ridge_is_ridge_without_each_part(monkeypatch):
    monkeypatch.setattr(ridge, "_PENALTIES", (2.0,))
    monkeypatch.setattr(ridge, "_SQUARED_TOLERANCE", 1e-10)
    rng = np.random.default_rng(0)
    X, parts = rng.normal(size=(60, 200)).astype(np.float32) / 14, np.arange(60) % 3
    y = X[:, :20].sum(axis=1, keepdims=True).astype(float)
    found = ridge.cross_fitted_ridge([X], y - y.mean(), np.ones(60), parts)
    own = parts == 1
    theirs = Ridge(2.0).fit(X[~own], y[~own])
    expected = theirs.predict(X[own]) - y[~own].mean()
    np.testing.assert_allclose(found.held_out[own].ravel(), expected.ravel(), atol=1e-4)
    np.testing.assert_allclose(found.coef_without[:, 1, 0], theirs.coef_.ravel(), atol=1e-4)


def test_scores_are_held_out_by_group():
    rng = np.random.default_rng(0)
    authors = np.arange(400) // 8
    texts = [f"written by author{a} about the thing{rng.integers(300)} today" for a in authors]
    y, frame = rng.integers(0, 4, 50)[authors], pd.DataFrame({"note": texts})

    def link(**given):
        features = ok.PrepareColumns().fit_transform(frame, y, **given)
        return features.filter(regex="level by|highest word|strong words").corrwith(pd.Series(y))

    assert len(link()) == 5
    assert link().min() > 0.7
    assert link(groups=authors).max() < 0.2


def test_word_means_by_hand():
    texts = ["good fit"] * 3 + ["bad fit"] * 3 + ["odd fit"] * 2
    levels = np.array([1.0] * 3 + [-1.0] * 3 + [0.0] * 2)
    rows = np.arange(8)
    kind, labels, _, fields = WordMeans.measures(Corpus.of(texts), rows, levels, np.ones(8), rows)
    encoder = kind("note", list(labels), [0.0] * 5, [1.0] * 5, **fields)
    mean, idf = 3 / (3 + 5), 1 + np.log(8 / 3)
    expected = [
        [mean, 0, mean**2 / np.sqrt(2), 0, -(idf + 1) / 2],
        [0, -mean, -(mean**2) / np.sqrt(2), 0.5, -(2 * idf + np.log(3)) / 2],
        [0, 0, 0, 0, 0],
    ]
    np.testing.assert_allclose(encoder.numbers(["good fit", "bad odd", ""]), expected, atol=1e-6)


def test_the_hardest_word_sets_the_level_and_is_found(tmp_path):
    by_grade = ["cat dog sun", "river house market", "theory policy evidence", "quixotic laconic"]

    def sentences(n, seed):
        rng = np.random.default_rng(seed)
        levels, texts = rng.integers(0, 4, n), []
        for level in levels:
            grades = [level, *rng.integers(0, level + 1, rng.integers(3, 12))]
            texts.append(
                " ".join(rng.permutation([rng.choice(by_grade[k].split()) for k in grades]))
            )
        return pd.DataFrame({"text": texts, "stars": levels})

    train, test = sentences(400, 0), sentences(300, 1)
    auto = ok.AutoOrdinal(members=["pom"]).fit(train[["text"]], train.stars)
    assert {"text (highest word)", "text (highest word mean)"} <= set(
        auto._prepare.get_feature_names_out()
    )
    assert error(auto, test) == 0
    ok.save(auto, path := tmp_path / "model.skops")
    np.testing.assert_array_equal(ok.load(path).predict_proba(test), auto.predict_proba(test))


def test_a_model_file_keeps_no_rare_word(tmp_path):
    table = reviews()
    auto = ok.AutoOrdinal(members=["pom"])
    plain = auto.fit(table[["review"]], table.stars).texts_["review"].telling_words(100)
    table.loc[:1, "review"] += " zyxwvut"
    ok.save(auto.fit(table[["review"]], table.stars), path := tmp_path / "model.skops")
    with zipfile.ZipFile(path) as archive:
        assert not any(b"zyxwvut" in archive.read(name) for name in archive.namelist())
    loaded = ok.load(path)
    known = np.concatenate([getattr(each, "keys", ()) for each in loaded._prepare._encoders])
    assert np.isin(Corpus.of(["awful zyxwvut"]).word_terms.keys, known).tolist() == [True, False]
    assert {word for word, _ in plain[:2]} == {"awful", "lovely"}
    np.testing.assert_array_equal(loaded.predict_proba(table), auto.predict_proba(table))


def test_a_blank_is_an_empty_text_and_a_long_one_is_cut():
    table = reviews()
    table.loc[0, "review"], table.loc[1, "review"] = None, "very " * MAX_CHARACTERS
    with pytest.warns(UserWarning, match="Only the first 20,000 characters"):
        features = ok.PrepareColumns().fit_transform(table[["review"]], table.stars)
    assert np.isfinite(features).all(axis=None)


@pytest.fixture(scope="module")
def minilm():
    try:
        return pretrained.find_text_model(MINILM)
    except (ImportError, ValueError, OSError) as reason:
        pytest.skip(f"needs {MINILM}: {reason}")


@pytest.mark.slow
def test_an_encoder_knows_unseen_words_and_embeds_each_text_once(minilm, tmp_path, monkeypatch):
    embedded, embed = [], embedder.Embedder.embed
    monkeypatch.setattr(
        embedder.Embedder,
        "embed",
        lambda self, texts: embedded.extend(texts) or embed(self, texts),
    )
    table = reviews(200, seed=5)
    comparison = ok.compare(table, "stars", models=["pom"], text_model=MINILM, folds=3, n_jobs=1)
    path = comparison.save(tmp_path)[1]
    assert sorted(embedded) == sorted(set(table.review))
    new = pd.DataFrame(
        {"review": ["the dress was really terrible", "the dress was really gorgeous"], "price": 50}
    )
    low, high = ok.predict_table(path, new).table.projection
    assert high > low + 0.5
    with zipfile.ZipFile(path) as archive:
        assert any(minilm.revision.encode() in archive.read(name) for name in archive.namelist())


def test_an_encoder_that_cannot_be_had_is_named(tmp_path):
    table = reviews()
    with pytest.raises(ValueError, match=r"holds no text model, which needs tokenizer\.json"):
        ok.AutoOrdinal(text_model=tmp_path).fit(table[["review"]], table.stars)
    with pytest.raises(ValueError, match="no column is read as free text"):
        ok.compare(table[["price", "stars"]], text_model=MINILM)
