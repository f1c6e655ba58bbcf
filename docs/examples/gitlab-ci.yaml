# Copy to .gitlab-ci.yml in the repository that holds hosts.yaml, known_hosts and the playbook, and add a nightly schedule.
# The runner must reach the nodes and have rkefix installed. Set SSH_KEY and RKEFIX_VAR_REGISTRY_PASSWORD as protected
# variables: a dry run executes the playbook's queries as root.
variables:
  RKEFIX_INVENTORY: hosts.yaml # with ssh: {config: ssh_config}, which names known_hosts

default:
  before_script:
    - eval "$(ssh-agent -s)" && trap 'ssh-agent -k >/dev/null' EXIT
    - printenv SSH_KEY | ssh-add -q -

plan:
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE != "schedule" && $CI_COMMIT_REF_PROTECTED == "true"
  script:
    - rkefix apply site.yaml --dry-run --save-plan plan.json -o junit >plan.xml
  artifacts:
    when: always
    paths: [plan.json]
    reports: {junit: plan.xml}

apply:
  stage: deploy
  resource_group: fleet
  rules:
    - if: $CI_PIPELINE_SOURCE != "schedule" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: manual
  script:
    - rkefix apply --plan plan.json

nightly:
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - rkefix certs --within 45d
