import random
from contextlib import closing

from tekne.config.home import Home
from tekne.search.index import Collection, Document, SearchIndex
from tekne.search.ranking import scores
from tekne.search.words import query_terms


def test_two_processes_that_take_turns_leave_an_index_that_agrees_with_a_plain_scan(tmp_path, monkeypatch):
    monkeypatch.setattr("tekne.search.index.BATCH_SECONDS", 0.0002)
    chance, words, texts = random.Random(5), ["okapi", "北京", "회의", "zebra", "fig", "kiln"], set()
    with closing(SearchIndex(Home(tmp_path))) as one, closing(SearchIndex(Home(tmp_path))) as other:
        for _ in range(60):
            texts ^= {" ".join(chance.sample(words, chance.randint(1, 3))) for _ in range(5)}
            collection = Collection.of("notes", [Document(text, text) for text in sorted(texts)])
            begun = one.catch_up(collection)
            for _ in zip(range(chance.randrange(4)), begun, strict=False):
                pass
            list(other.catch_up(collection))
            list(begun)

            query = " ".join(chance.sample(words, 2))
            found, _ = one.by_words(["notes"], query_terms(query))
            indexed = {text: round(found[number], 6) for number, text in one.keys(found).items()}
            scanned = zip(sorted(texts), scores(query, sorted(texts)), strict=True)
            assert indexed == {text: round(score, 6) for text, score in scanned if score}
            assert {text for (text,) in one.database.rows("SELECT text FROM texts")} == texts
