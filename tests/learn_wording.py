"""Learn the planner's weights from the jobs' examples: `make wording`."""

from collections import Counter

import orjson
import zstandard

from agent_graph.planner.wording import WEIGHTS, intent_features, role_features
from guards.core.canonical import digest
from tests.typist import INTENTS, SLOT_WORDS, Typist


def examples_digest():
    return digest([{intent.name: intent.examples for intent in INTENTS}, SLOT_WORDS])


def weights_for(rows, tightness, least):
    """`rows` holds features with their label. The feature `=` is in each, and keeps every label.

    Weights are in hundredths. Those under `least` would swell the file, and change little.
    """
    from sklearn.feature_extraction import DictVectorizer  # Slow to import, and no test needs it.
    from sklearn.svm import LinearSVC

    seen = Counter(name for features, _ in rows for name in features)
    vectors = DictVectorizer().fit([{name: 1 for name, count in seen.items() if count >= 5}])
    matrix = vectors.transform(features for features, _ in rows)
    matrix.indices, matrix.indptr = matrix.indices.astype("int32"), matrix.indptr.astype("int32")
    model = LinearSVC(C=tightness, fit_intercept=False, random_state=0, dual=True, tol=0.05)
    model.fit(matrix, [label for _, label in rows])
    hundredths, weights = (100 * model.coef_.T).round().astype(int).tolist(), {}
    for name, own in zip(vectors.feature_names_, hundredths, strict=True):
        by_label = zip(model.classes_.tolist(), own, strict=True)
        if kept := {k: w for k, w in by_label if abs(w) >= least or name == "="}:
            weights[name] = kept
    return weights


def role_rows(typist, clauses):
    """Roles are marked before the intent is known, when a goal may hold two requests, and after."""
    for tokens, intent in clauses:
        if typist.happens(0.7 if intent.model_field else 0.2):  # Few intents have values.
            name = intent.name if typist.happens(0.55) else ""
            other = typist.one_of(clauses)[0]
            typed = typist.joined(tokens, other) if not name and typist.happens(0.3) else tokens
            roles = (token.role for token in typed)
            yield from zip(role_features(typed, typist.stems, name), roles, strict=True)


def main():
    typist = Typist()
    clauses, known = list(typist.clauses()), typist.stems
    intents = [(intent_features(tokens, known), intent.name) for tokens, intent in clauses]
    learnt = {
        "intents": weights_for(intents, tightness=0.7, least=20),
        "roles": weights_for(list(role_rows(typist, clauses)), tightness=0.3, least=12),
        "counts": known,
        "words": [word for word, count in typist.words.most_common() if count >= 5],
        "examples": examples_digest(),
    }
    WEIGHTS.write_bytes(zstandard.compress(orjson.dumps(learnt, option=orjson.OPT_SORT_KEYS), 19))


if __name__ == "__main__":
    main()
