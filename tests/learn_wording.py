"""Learn the planner's weights from the jobs' examples: `make wording`."""

from collections import Counter

import orjson
import zstandard

from agent_graph.planner.wording import WEIGHTS, intent_features, role_features
from guards.core.canonical import digest
from tests.typist import INTENTS, Typist

LEAST_WEIGHT = 20
"""In hundredths. Smaller ones would make the file many times larger, and change little."""


def examples_digest():
    return digest({intent.name: intent.examples for intent in INTENTS})


def weights_for(rows):
    """`rows` holds features with their label. The feature `=` is in each, and keeps every label."""
    from sklearn.feature_extraction import DictVectorizer  # Slow to import, and no test needs it.
    from sklearn.svm import LinearSVC

    seen = Counter(name for features, _ in rows for name in features)
    vectors = DictVectorizer().fit([{name: 1 for name, count in seen.items() if count >= 5}])
    matrix = vectors.transform(features for features, _ in rows)
    matrix.indices, matrix.indptr = matrix.indices.astype("int32"), matrix.indptr.astype("int32")
    model = LinearSVC(C=0.7, fit_intercept=False, random_state=0, dual=True, tol=0.05)
    model.fit(matrix, [label for _, label in rows])
    hundredths, weights = (100 * model.coef_.T).round().astype(int).tolist(), {}
    for name, own in zip(vectors.feature_names_, hundredths, strict=True):
        by_label = zip(model.classes_.tolist(), own, strict=True)
        if kept := {k: w for k, w in by_label if abs(w) >= LEAST_WEIGHT or name == "="}:
            weights[name] = kept
    return weights


def main():
    typist = Typist()
    clauses, known, roles = list(typist.clauses()), typist.stems, []
    for tokens, intent in clauses[::4]:
        # Roles are marked twice: before the intent is known, and after.
        features = role_features(tokens, known, intent.name if typist.happens(0.5) else "")
        roles += zip(features, (token.role for token in tokens), strict=True)
    learnt = {
        "intents": weights_for([(intent_features(t, known), intent.name) for t, intent in clauses]),
        "roles": weights_for(roles),
        "counts": known,
        "words": [word for word, count in typist.words.most_common() if count >= 5],
        "examples": examples_digest(),
    }
    WEIGHTS.write_bytes(zstandard.compress(orjson.dumps(learnt, option=orjson.OPT_SORT_KEYS), 19))


if __name__ == "__main__":
    main()
