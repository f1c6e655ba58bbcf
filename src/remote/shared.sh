# shellcheck shell=sh
# Goes ahead of the commands that share a supervisor. They run in turn, with rk_next between one and the next.

read -r rk_start _ </proc/uptime
read -r _ _ _ _ rk_pid </proc/loadavg

# Whether a new process has this shell's stdout or stderr, and so could print into the output of the next command. The
# supervisor's own processes are known by its file 3, which commands do not get. If the process ids have wrapped around,
# there is no telling.
# shellcheck disable=SC3013
rk_has_job() {
  read -r _ _ _ _ rk_newest </proc/loadavg && [ "$rk_newest" -gt "$rk_pid" ] || return 0
  while [ "$rk_pid" -lt "$rk_newest" ]; do
    rk_pid=$((rk_pid + 1))
    if [ ! -d /proc/$rk_pid ] || [ /proc/$rk_pid/fd/3 -ef /proc/$$/fd/3 ]; then continue; fi
    for rk_fd in /proc/"$rk_pid"/fd/*; do
      if [ "$rk_fd" -ef /proc/self/fd/1 ] || [ "$rk_fd" -ef /proc/self/fd/2 ]; then return 0; fi
    done
  done
  return 1
}

# MARKER SECONDS HAS_JOB. Closes the output of a command, or ends with its status if no other may follow.
rk_next() {
  rk_status=$?
  read -r rk_now _ </proc/uptime
  if [ "${rk_now%.*}" -ge $((${rk_start%.*} + $2)) ] || "$3"; then exit $rk_status; fi
  printf '\nrk-%s-f\nexited %s\nrk-%s-f\n' "$1" $rk_status "$1"
  printf '\nrk-%s-f\nended\nrk-%s-f\n' "$1" "$1" >&2
}
