import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_codereview.backends.protocol import BackendError
from pytest_codereview.council.conversation import request_for
from pytest_codereview.engine.budget import Budget, Limit, parse_limit
from pytest_codereview.engine.depth import automatic_depth
from pytest_codereview.errors import ReviewError
from pytest_codereview.evidence.cutting import cut_passages
from pytest_codereview.judgement.result import Usage
from tests import fake_api, shop


def constants(count, start=0):
    return "".join(f"N{number} = {number}\n" for number in range(start, start + count))


def functions(name, count):
    return "".join(
        f"def {name}_{n}(value):\n    return value + {n}  # {'note ' * 30}\n\n\n" for n in range(count)
    )


@pytest.mark.parametrize(
    ("after", "first", "later"),
    [
        ({"f0.py": constants(51)}, "light", "light"),
        ({"f0.py": constants(52)}, "standard", "standard"),
        ({f"f{n}.py": constants(2) for n in range(3)}, "light", "light"),
        ({f"f{n}.py": constants(2) for n in range(4)}, "standard", "standard"),
        ({"f0.py": constants(301)}, "standard", "standard"),
        ({"f0.py": constants(302)}, "deep", "deep"),
        ({f"f{n}.py": constants(2) for n in range(11)}, "deep", "deep"),
        ({"new.py": constants(30, 500)}, "standard", "light"),
        ({"new.py": constants(31, 500)}, "standard", "standard"),
        ({"auth.py": constants(2)}, "standard", "light"),
        ({"authors.py": constants(2)}, "light", "light"),
        ({"app.yml": "a: 2"}, "standard", "light"),
        ({"api.py": "def get(key, default):\n    return key"}, "standard", "light"),
    ],
)
def test_automatic_depth(repo, after, first, later):
    before = dict.fromkeys([*(f"f{n}.py" for n in range(11)), "auth.py", "authors.py"], constants(1))
    repo.branch(before | {"app.yml": "a: 1", "api.py": "def get(key):\n    return key"}, after)
    passages = cut_passages(repo.change())

    depths = [automatic_depth(passages, first_review=is_first, reserved=())[0] for is_first in (True, False)]
    assert depths == [first, later]


def test_a_large_change_is_split_with_nothing_cut_and_the_estimate_holds(repo, api, review):
    files = {f"{name}.py": functions(name, 20) for name in ("alpha", "beta", "gamma")}
    repo.branch({".codereview/config.yml": "limits: {part-tokens: 1500, concurrency: 2}"}, files)

    outcome = review("-k", "correctness or security")

    for lens in ("correctness", "security"):
        texts = [request.text for request in api.requests if request.lenses == (lens,)]
        assert len(texts) == 3 and all(path in text for text in texts for path in files)
        assert len(set(re.findall(r"\+.*def (\w+_\d+)", "".join(texts)))) == 60
    estimate = int(re.search(r"([\d,]+) input tokens", outcome.output)[1].replace(",", ""))
    assert estimate == pytest.approx(sum(request.tokens for request in api.requests), rel=0.05)
    assert api.most_at_once <= 2


def test_a_change_that_a_hosts_diff_api_refuses_is_read_whole_and_its_lockfile_takes_no_room(repo):
    repo.branch(
        {"README.md": "A shop."},
        {f"m{n}.py": constants(1) for n in range(301)} | {"uv.lock": constants(20_001)},
    )

    files = repo.change().files

    assert (len(files), sum(file.reviewable_lines for file in files)) == (302, 301)


def test_too_large_asks_no_model_but_still_finds_secrets_and_ultra_reads_it(repo, api, review):
    token = "ghp_" + "aB3dE5fG7" * 4
    files = {"api/a.py": f'TOKEN = "{token}"\n' + constants(9), "web/b.py": constants(9, 50)}
    repo.branch({".codereview/config.yml": "policy: {max-reviewable-lines: 10}"}, files)

    outcome = review()
    assert (outcome.fired, api.requests) == (["too-large", "critical-finding"], []), outcome

    outcome = review("--review-depth=ultra", "--review-budget=9usd", "-k", "correctness or security")
    cells = sorted((request.lenses[0], request.model) for request in api.requests)
    assert cells == [("correctness", "claude-opus-5-5")] * 2 + [("security", "claude-sonnet-5-6")] * 2
    assert "4 cells" in outcome.output and token not in "".join(request.text for request in api.requests)


def test_running_out_is_incomplete_and_more_resumes(repo, api, review):
    files = {f"{name}.py": functions(name, 100) for name in ("alpha", "beta", "gamma")}
    repo.branch({".codereview/config.yml": "limits: {part-tokens: 6000}"}, files)

    outcome = review("-k", "correctness", "--review-budget=25k")
    first = [request.text for request in api.requests]
    assert (outcome.status, outcome.json["depth"]) == (11, "light"), outcome
    assert "stepped down" in outcome.output and "--review-budget" in outcome.output
    assert 0 < sum(request.tokens for request in api.requests) <= 25_000

    assert review("-k", "correctness").status == 0
    read = re.findall(r"\+.*def (\w+_\d+)", "".join(request.text for request in api.requests))
    assert len(read) == len(set(read)) == 300 and len(api.requests) > len(first)


def test_a_throttled_request_is_retried_and_usage_adds_up_by_lens(repo, api, review):
    shop.flawed_change(
        repo, {".codereview/config.yml": "prices: {claude-sonnet-5-6: {input: 100, output: 0}}"}
    )
    api.answer = lambda _: fake_api.http_error(429, 0.05) if len(api.requests) == 1 else fake_api.findings()

    outcome = review()

    assert outcome.verdict == "APPROVE" and api.requests[1].arrived - api.requests[0].arrived >= 0.05
    assert outcome.json["usage"]["cost_usd"] == pytest.approx(api.requests[1].billed / 10_000)
    assert outcome.lens("security")["usage"]["cost_usd"] > 0


def test_a_stalled_request_ends_at_the_deadline(repo, api, review):
    shop.flawed_change(repo, {".codereview/config.yml": "limits: {deadline-seconds: 0.5}"})
    api.answer = lambda _: fake_api.trickle(60)

    outcome = review()

    assert outcome.status == 11 and "deadline-seconds" in outcome.lens("correctness")["reason"], outcome


def test_parallel_work_cannot_overshoot_and_refutation_keeps_a_reserve():
    budget, spent, lock = (
        Budget(Limit(300_000, in_dollars=False), {}, lenses=4),
        dict.fromkeys("abcd", 0),
        threading.Lock(),
    )
    request = request_for("any", "x" * 20_000, "task")

    def spend(lens):
        with pytest.raises(BackendError, match="--review-budget"):
            while True:
                reservation = budget.reserve(request, [lens])
                usage = Usage(input_tokens=request.input_tokens, output_tokens=reservation.request.max_tokens)
                with lock:
                    spent[lens] += usage.tokens
                budget.settle(reservation, usage)

    spend("a")
    with ThreadPoolExecutor(9) as pool:
        list(pool.map(spend, "bcd" * 3))

    assert 100_000 < spent["a"] <= 300_000 / 4 * 1.5
    assert 220_000 < sum(spent.values()) <= 240_000
    assert budget.reserve(request, []).request == request


def test_the_budget_allows_for_text_that_takes_more_tokens():
    budget = Budget(Limit(50_000, in_dollars=False), {}, lenses=1)

    assert [budget.affords(Usage(input_tokens=tokens)) for tokens in (25_000, 39_000)] == [True, False]
    budget.settle(budget.reserve(request_for("any", "x" * 45_000, "task"), ["a"]), Usage())
    with pytest.raises(BackendError, match="--review-budget"):
        budget.reserve(request_for("any", "\N{CJK UNIFIED IDEOGRAPH-4FA1}" * 45_000, "task"), ["a"])


def test_budgets_as_people_type_them():
    assert [str(parse_limit(text)) for text in ("2usd", "$0.50", "150K", "1.5m", "20000 tokens")] == [
        *("$2", "$0.5", "150,000 tokens", "1,500,000 tokens", "20,000 tokens")
    ]
    for text in ("5", "0usd", "2eur", "-1k", "1,5usd"):
        with pytest.raises(ReviewError, match="2usd"):
            parse_limit(text)
