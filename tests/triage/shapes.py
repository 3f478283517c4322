"""Comments in the shapes that GitHub gives them."""

API = "https://api.github.com/repos/acme/shop"


def inline(id, body, line=3, *, pull=7, **changes):
    return {
        "url": f"{API}/pulls/comments/{id}",
        "id": id,
        "node_id": f"PRRC_{id}",
        "diff_hunk": "@@ -1,4 +1,3 @@\n def average(prices):\n-    if not prices:\n-        return 0\n"
        "-    return sum(prices) / len(prices)\n+    total = sum(prices)\n+    return total / len(prices)",
        "path": "shop.py",
        "commit_id": "1" * 40,
        "original_commit_id": "2" * 40,
        "user": {"login": "lint-bot[bot]", "type": "Bot"},
        "body": body,
        "html_url": f"https://github.com/acme/shop/pull/{pull}#discussion_r{id}",
        "pull_request_url": f"{API}/pulls/{pull}",
        "start_line": None,
        "original_start_line": None,
        "line": line,
        "original_line": 3,
        "side": "RIGHT",
        "position": line and 6,
        "subject_type": "line",
    } | changes


def review(id, body, state="COMMENTED"):
    return {
        "id": id,
        "node_id": f"PRR_{id}",
        "user": None,  # a deleted account
        "body": body,
        "state": state,
        "commit_id": "1" * 40,
        "pull_request_url": f"{API}/pulls/7",
    }


def remark(id, body):
    return {
        "id": id,
        "node_id": f"IC_{id}",
        "user": {"login": "maintainer"},
        "body": body,
        "issue_url": f"{API}/issues/7",
    }
