# shellcheck shell=sh
# Goes ahead of the commands that share a supervisor. Each runs in a subshell, with rk_next between one and the next.

read -r rk_start _ </proc/uptime
read -r _ _ _ _ _ rk_session _ </proc/self/stat

# Whether a command has left a process running, which could print into the output of the next. Such a process is in this
# session, and its parent is not. If the process ids have wrapped around, there is no telling.
rk_has_orphan() {
  read -r _ _ _ _ rk_newest </proc/loadavg && [ "$rk_newest" -gt "$rk_session" ] || return 0
  rk_pid=$rk_session
  while [ "$rk_pid" -lt "$rk_newest" ]; do
    rk_pid=$((rk_pid + 1))
    [ -d /proc/$rk_pid ] || continue
    read -r rk_stat </proc/$rk_pid/stat || continue
    # shellcheck disable=SC2086
    set -- ${rk_stat##*) }
    if [ "$4" = "$rk_session" ] && { [ "$2" -lt "$rk_session" ] || [ "$2" -gt "$rk_newest" ]; }; then return 0; fi
  done
  return 1
}

# MARKER SECONDS. Closes the output of a command, or ends with its status if no other may follow.
rk_next() {
  rk_status=$?
  read -r rk_now _ </proc/uptime
  if [ "${rk_now%.*}" -ge $((${rk_start%.*} + $2)) ] || rk_has_orphan 2>/dev/null; then exit $rk_status; fi
  printf '\nrk-%s-f\nexited %s\nrk-%s-f\n' "$1" $rk_status "$1"
  printf '\nrk-%s-f\nended\nrk-%s-f\n' "$1" "$1" >&2
}
