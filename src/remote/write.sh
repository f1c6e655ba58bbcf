# shellcheck shell=sh
# The journal and atomic writes. Sent with the first write to a host, after lock.sh.
# shellcheck disable=SC2154

# Given files, the Rust coreutils flush every filesystem, and so would wait for a network mount that is dead.
case $(sync --version) in *uutils* | *'sync 0.'*) sync() { command sync -f "$@"; } ;; esac

# KEEP HEADER. Run names sort by time, so the first ones are the oldest.
rk_journal_open() {
  rk_keep=$1
  [ -d "$rk_state" ] || rk_private_directory "$rk_state" || return
  mkdir -p "$rk_journal" "$rk_state/owed" && rk_log "$2" || return
  set -- "$rk_state"/runs/*
  while [ $# -gt "$rk_keep" ]; do
    [ "$1" = "$rk_journal" ] || rm -rf "$1"
    shift
  done
}

# The first newline ends any line that a full disk cut short.
rk_log() { printf '\n%s\n' "$1" >>"$rk_journal/log"; }

rk_add_pending() { { [ -d "$rk_state/owed" ] || mkdir -p "$rk_state/owed"; } && printf '%s\n' "$2" >"$rk_state/owed/$1"; }

rk_clear() { rk_is_absent "$1" || rm -rf "$1"; }

# TARGET STAGE. Starting from a copy keeps the SELinux label, ACLs and other attributes.
rk_stage() {
  rk_clear "$2" && set -C && true >"$2" && set +C || return
  if [ -f "$1" ]; then
    cp -a "$1" "$2" && chmod 600 "$2" && true >"$2"
  fi
}

rk_has_selinux() { [ -e /sys/fs/selinux/enforce ]; }

# PATH FILE. As text, since a relabelling of the journal would reset the label of a copy. Without it, the policy decides.
rk_save_label() { ! rk_has_selinux || { stat -c %C "$1" >"$2" && sync "$2"; } || true; }

# STAGE FILE. Fails if no label was saved there, or if the policy no longer has it.
rk_restore_label() { rk_has_selinux && [ -f "$2" ] && read -r rk_context <"$2" && chcon -h "$rk_context" "$1"; }

# STAGE TARGET TYPE. Gives the label that the policy has for the target, before the rename so that no crash leaves a
# wrong one. restorecon respects a folder that was labelled by hand for containers, but it goes by the stage's name.
rk_label() {
  rk_has_selinux || return 0
  restorecon "$1"
  matchpathcon -n -m "$3" "$1" "$2" | {
    read -r rk_usual && read -r rk_context && [ "$rk_context" != "$rk_usual" ] && chcon -h "$rk_context" "$1"
  }
  true
}

rk_is_absent() { [ ! -e "$1" ] && [ ! -L "$1" ]; }
rk_is_directory() { [ -d "$1" ] && [ ! -L "$1" ]; }
rk_is_link() { [ -L "$1" ] && [ "$(readlink "$1" && echo .)" = "$2
." ]; }
rk_is_regular() { [ -f "$1" ] && [ ! -L "$1" ]; }
rk_is_file() { rk_is_regular "$1" && [ "$(sha256sum <"$1")" = "$2  -" ]; }

# SUMS PATH...: the same for many files with one process. SUMS is what sha256sum must print.
rk_are_files() {
  rk_sums=$1
  shift
  for rk_path; do rk_is_regular "$rk_path" || return; done
  [ "$(sha256sum "$@")" = "$rk_sums" ]
}
