# Needs the masked, unprotected variables ANTHROPIC_API_KEY and GITLAB_TOKEN (scope: api).
# After a maintainer's approval, retry this job: it then sees the sign-off.
codereview:
  image: @@image@@
  stage: test
  needs: []
  inherit:
    default: [tags]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    CODEREVIEW_SOURCE: "@@source@@"  # your copy, such as git+https://HOST/PATH.git@COMMIT
    CODEREVIEW_ARGUMENTS: ""  # such as --review-budget=2usd
    GIT_DEPTH: "0"
  cache:
    key: codereview-$CI_COMMIT_REF_SLUG
    paths: [.git/codereview/]  # a commit cannot plant results there
    when: always
  before_script:
    # Kept from install scripts, and handed only to the commands that need them.
    - review_key="$ANTHROPIC_API_KEY" review_token="$GITLAB_TOKEN"; unset ANTHROPIC_API_KEY GITLAB_TOKEN
    - target="${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-$CI_DEFAULT_BRANCH}"
    - git fetch --quiet origin "+refs/heads/$target:refs/remotes/origin/$target" || test -n "$CI_MERGE_REQUEST_IID"
    - git remote set-url origin "$CI_PROJECT_URL.git"  # without the job's token
    # Install here whatever the gates need.
    @@setup@@
    - review="$(mktemp -d)" && python3 -I -m venv "$review"
    - '"$review/bin/pip" install --quiet "pytest-codereview @ ${CODEREVIEW_SOURCE:?should name your copy}"'
  script:
    - |
      signed_off=$(GITLAB_TOKEN="$review_token" "$review/bin/python" -I -m pytest_codereview.pipeline.sign_off)
      status=0
      ANTHROPIC_API_KEY="$review_key" "$review/bin/python" -I -m pytest_codereview.pipeline.job \
        --review-cache=.git/codereview --review-signed-off="$signed_off" || status=$?
      if [ -n "$CI_MERGE_REQUEST_IID" ] && [ -n "$review_token" ] && [ "$status" != 4 ]; then
        GITLAB_TOKEN="$review_token" "$review/bin/pytest-codereview" post
      fi
      exit "$status"
  artifacts:
    when: always
    paths: [review-report/]
    reports:
      junit: review-report/junit.xml
      codequality: review-report/code-quality.json
