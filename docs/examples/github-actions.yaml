# Copy to .github/workflows/ in the repository that holds hosts.yaml, known_hosts and the playbook.
# The runner must reach the nodes and have rkefix installed. A dry run executes the playbook's queries as root, so give
# both environments required reviewers, and never run this for a fork.
name: rkefix
on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"
permissions:
  contents: read
env:
  RKEFIX_INVENTORY: hosts.yaml # with ssh: {config: ssh_config}, which names known_hosts

jobs:
  plan:
    if: github.event_name != 'schedule' && !github.event.pull_request.head.repo.fork
    runs-on: self-hosted
    environment: fleet-read
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - name: Dry run
        env:
          SSH_KEY: ${{ secrets.SSH_KEY }}
          RKEFIX_VAR_REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: >-
          ssh-agent sh -ec 'printenv SSH_KEY | ssh-add -q -;
          rkefix apply site.yaml --dry-run --save-plan plan.json -o markdown >plan.md'
      - name: Show it
        if: ${{ !cancelled() }}
        run: cat plan.md >>"$GITHUB_STEP_SUMMARY"
      - name: Comment
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --body-file plan.md
      - uses: actions/upload-artifact@v4
        with: {name: plan, path: plan.json}

  apply:
    if: github.event_name == 'push'
    needs: plan
    runs-on: self-hosted
    environment: fleet-write
    concurrency: fleet
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {name: plan}
      - name: Apply what was approved
        env:
          SSH_KEY: ${{ secrets.SSH_KEY }}
          RKEFIX_VAR_REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: ssh-agent sh -ec 'printenv SSH_KEY | ssh-add -q -; rkefix apply --plan plan.json'

  certificates:
    if: github.event_name == 'schedule'
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - name: Fail if one expires within 45 days
        env:
          SSH_KEY: ${{ secrets.SSH_KEY }}
        run: ssh-agent sh -ec 'printenv SSH_KEY | ssh-add -q -; rkefix certs --within 45d'
