# shellcheck shell=sh
# The locks of a host. Sent only to one that is about to change, after observe.sh.
# shellcheck disable=SC2154

# FD FILE RUN HOLDER. Names of one machine in one run share its lock. Prints "held" and the holder, or "taken".
rk_lock() {
  {
    flock 8 || return
    if flock -n -x "$1"; then
      printf '%s %s %s\n' "$3" "$$" "$4" >"$2"
    else
      rk_read_lock "$2"
      [ "$rk_run" = "$3" ] || { printf 'held %s %s' "$rk_run" "$rk_holder"; return 1; }
    fi
    flock -s "$1" && printf taken
  } 8>>"$rk_locks/guard"
}

# ROUNDS. sshd can take hours to notice a partition, so this ends the shell, and frees its locks, once rkefix has been
# silent for that many rounds of five seconds.
rk_watch() {
  [ -z "${rk_watchdog:-}" ] || return 0
  trap '' USR1
  (
    rk_silent=0
    trap 'rk_silent=-1' USR1
    while [ "$rk_silent" -lt "$1" ]; do
      sleep 5
      rk_silent=$((rk_silent + 1))
      kill -0 $$ || exit
    done
    kill -KILL $$
  ) </dev/null >/dev/null 2>&1 7>&- 9>&- &
  rk_watchdog=$!
  trap - USR1
  trap 'kill "$rk_watchdog"' EXIT
}

rk_beat() { kill -USR1 "$rk_watchdog"; }

rk_private_directory() { { [ -d "${1%/*}/" ] || (umask 022 && mkdir -p "${1%/*}/"); } && mkdir -p "$1"; }
