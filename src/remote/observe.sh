# shellcheck shell=sh
# The read-only half of what rkefix asks of a host's shell. rk_marker and rk_state are set before it.
# shellcheck disable=SC2154

# A reply is sections, and a section is fields. No argument or variable holds a whole separator, so a command that
# lists processes cannot forge one.
rk_field() { printf '\nrk-%s-f\n' "$rk_marker"; }
rk_section() { printf '\nrk-%s-s\n' "$rk_marker"; }
# It ends the last section too. Separators are printed together with their neighbours wherever that is easy, because sshd
# sends a packet for each write.
rk_end() { printf '\nrk-%s-s\n\nrk-%s-e\n' "$rk_marker" "$rk_marker"; }

# The command that started this shell may have left a trap behind.
trap - EXIT
LC_ALL=C
PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
export LC_ALL PATH
umask 077
cd / || exit
exec 2>/dev/null

rk_uid='' rk_gid=''
if [ -r /proc/self/status ]; then
  while read -r rk_key _ rk_value _; do
    case $rk_key in
      Uid:) rk_uid=$rk_value ;;
      Gid:) rk_gid=$rk_value && break ;;
    esac
  done </proc/self/status
fi
if [ -n "$rk_state" ]; then
  rk_locks=$rk_state
elif [ "$rk_uid" = 0 ]; then
  rk_state=/var/lib/rkefix rk_locks=/run/rkefix
else
  rk_state=${XDG_STATE_HOME:-$HOME/.local/state}/rkefix
  rk_locks=$rk_state
fi

# FILE. Sets rk_run and rk_holder from a lock file. Succeeds if the shell or a command of that run is still there.
rk_read_lock() {
  read -r rk_run rk_pid rk_holder <"$1" || return
  if [ -r "$rk_locks/command" ] && read -r rk_command rk_command_run <"$rk_locks/command" &&
    [ "$rk_command_run" = "$rk_run" ] && [ -d "/proc/$rk_command" ]; then
    rk_holder="$rk_holder, whose command still runs on the host as process $rk_command,"
  else
    [ -d "/proc/$rk_pid" ]
  fi
}

rk_session() {
  rk_machine=''
  [ ! -r /etc/machine-id ] || read -r rk_machine </etc/machine-id
  printf '%s\n' "$rk_uid" "$rk_gid" "$rk_state" "${HOME:-}" "$rk_machine" '' "rk-$rk_marker-f"
  # The process is looked for first, which costs no fork on a host that no other run holds.
  if [ -r "$rk_locks/host.lock" ] && rk_read_lock "$rk_locks/host.lock" && [ "$rk_run" != "${rk_own_run:-}" ]; then
    { flock 8 && ! flock -n -x 6 && printf '%s %s' "$rk_run" "$rk_holder"; exec 6<&-; } 8<"$rk_locks/guard" 6<"$rk_locks/host.lock"
  fi
  for rk_path in "$rk_state"/owed/*; do
    [ -f "$rk_path" ] || continue
    read -r rk_line <"$rk_path" || continue
    rk_field
    printf '%s %s' "${rk_path##*/}" "$rk_line"
  done
}

# LETTERS PATH...: a field for each link and each folder that cannot be searched, which starts with `l` or `x` and the
# number of its path. Then one for each path that exists, from a single stat. The letter of a path is f if it is enough
# to know that it is a folder. If only such folders exist, stat is not started, and "folders" and their numbers stand for it.
rk_stat() {
  rk_letters=$1 rk_number=0 rk_folders='' rk_needs_stat='' rk_leaf=none
  shift
  for rk_path; do
    case $rk_path in
      "$rk_leaf"/*) ;;
      *) rk_look_at_path ;;
    esac
    rk_letters=${rk_letters#?} rk_number=$((rk_number + 1))
  done
  [ -n "$rk_needs_stat" ] || { printf 'folders%s' "$rk_folders"; return; }
  stat -c "%f %u %g %s %n
rk-$rk_marker-f" / "$@"
}

# One round of rk_stat's loop. It sets rk_leaf to a path that has nothing below it.
rk_look_at_path() {
  if [ -L "$rk_path" ]; then
    rk_needs_stat=y
    printf 'l%s ' "$rk_number"
    readlink "$rk_path"
    rk_field
  elif [ ! -d "$rk_path" ]; then
    rk_leaf=$rk_path
    [ -n "$rk_needs_stat" ] || [ ! -e "$rk_path" ] || rk_needs_stat=y
  elif [ ! -x "$rk_path" ]; then
    rk_needs_stat=y
    printf 'x%s \nrk-%s-f\n' "$rk_number" "$rk_marker"
  else
    case $rk_letters in f*) rk_folders="$rk_folders $rk_number" ;; *) rk_needs_stat=y ;; esac
  fi
}

# PROGRAM. Sets rk_folder to the first folder on PATH that has it.
rk_find() {
  rk_rest=$PATH:
  until [ -z "$rk_rest" ] || [ -x "${rk_rest%%:*}/$1" ]; do rk_rest=${rk_rest#*:}; done
  rk_folder=${rk_rest%%:*}
}

# LIMIT PATH...: a letter per path, then the readable ones from a single head. Its own environment, which holds the
# marker, is the file that it prints between them; so this needs no fork per file and no disk. It is started by its path,
# because BusyBox's shell may otherwise run it without an environment of its own.
rk_read() {
  rk_limit=$1 rk_letters=''
  shift
  for rk_path; do
    shift
    if [ -f "$rk_path" ] && [ ! -L "$rk_path" ] && [ -r "$rk_path" ]; then
      rk_letters=${rk_letters}y
      set -- "$@" "$rk_path" /proc/self/environ
    else
      rk_letters=${rk_letters}n
    fi
  done
  printf '%s\nrk-%s-f\n' "$rk_letters" "$rk_marker"
  [ $# != 0 ] || return 0
  rk_find head
  RKEFIX_MARKER=$rk_marker "$rk_folder/head" -q -c "$rk_limit" /proc/self/environ "$@"
  printf '\nrk-%s-f\n%s' "$rk_marker" $?
}

# Whether files can tell which services are there. From 236 on systemd marks those that run. Another `systemctl` that
# comes first on PATH may answer for something else.
rk_shows_units() {
  [ -d /run/systemd/units ] || return
  rk_find systemctl
  case $rk_folder in /usr/bin | /bin | /usr/sbin | /sbin) ;; *) return 1 ;; esac
}

# Sets rk_letter: y for a service that runs or starts at boot, i for another that is installed, and otherwise n.
rk_look_for_unit() {
  rk_letter=y
  [ ! -L "/run/systemd/units/invocation:$1" ] && [ ! -L "/etc/systemd/system/multi-user.target.wants/$1" ] || return 0
  rk_letter=i
  for rk_path in /etc/systemd/system /etc/systemd/system.attached /run/systemd/system /run/systemd/system.attached \
    /run/systemd/transient /run/systemd/generator /run/systemd/generator.early /run/systemd/generator.late \
    /usr/local/lib/systemd/system /usr/lib/systemd/system /lib/systemd/system; do
    [ ! -e "$rk_path/$1" ] || return 0
  done
  rk_letter=n
}

# PROPERTIES LETTERS:UNIT...: a letter per unit, then systemd's answer for those with y. It is asked about a unit whose
# letter is among those before the colon, because it takes milliseconds to look for one that it has not loaded.
rk_units() {
  rk_properties=$1 rk_letters='' rk_shown=''
  shift
  ! rk_shows_units || rk_shown=y
  for rk_unit; do
    shift
    rk_letter=y
    [ -z "$rk_shown" ] || rk_look_for_unit "${rk_unit#*:}"
    case ${rk_unit%%:*} in *$rk_letter*) rk_letter=y && set -- "$@" "${rk_unit#*:}" ;; esac
    rk_letters=$rk_letters$rk_letter
  done
  printf '%s\nrk-%s-f\n' "$rk_letters" "$rk_marker"
  [ $# = 0 ] || TZ=UTC timeout 30 systemctl show -p "$rk_properties" "$@" 2>&1
}

rk_list_units() { ! rk_shows_units || timeout 30 systemctl list-units --plain --no-legend --full "$@"; }

rk_digest() { [ -f "$1" ] && sha256sum <"$1"; }

# A pattern that fits nothing stays as it is.
rk_print_paths() { { [ $# = 1 ] && [ ! -e "$1" ] && [ ! -L "$1" ]; } || printf "\\nrk-$rk_marker-f\\n%s" "$@"; }

rk_list() {
  [ -d "$1" ] || return 0
  [ -r "$1" ] || printf denied
  rk_print_paths "$1"/*
  rk_print_paths "$1"/.[!.]*
  rk_print_paths "$1"/..?*
}

# Runs in a session of its own, so that the deadline reaches every child. Arguments: the marker, the output limit, a
# file in which to note its process id, the run, the seconds, and what interprets the script. The script comes in the
# environment, which other users cannot read as they can a command line.
#
# It keeps the deadline itself, with a `sleep` that the command's end cuts short. The `timeout` of older Rust coreutils
# never signals a child that is in another session, and adds a tenth of a second to every command.
#
# It keeps any locks that it inherits (7 and 9) until the command ends, even if rkefix dies. The command does not get
# them, or a daemon that it starts would hold them for good. After the deadline, printf blocks if the link is dead, so
# a second kill follows regardless.
# shellcheck disable=SC2016
rk_supervisor='
trap "trap \"\" TERM PIPE; kill -TERM 0; { sleep 30; kill -KILL 0; } &
  sleep 1; printf \"\\nrk-%s-f\\ntimeout\" $1; kill -KILL 0" TERM
echo "$$ $4" >"$3"
sleep "$5" </dev/null >/dev/null 7>&- 9>&- &
rk_timer=$!
exec 3>&1 4<&0
{
  trap "" TERM
  errors=$({ {
    (trap - TERM; umask 022; $6 "set -- \"\$RKEFIX_RUN\"; unset RKEFIX_RUN; eval \"shift; \$1\"") <&4 3>&- 4<&- 7>&- 9>&-
    printf "\nrk-%s-f\n%s\n" "$1" "$?" >&2
  } | head -c "$2" >&3; } 2>&1 | head -c "$2")
  trap "" PIPE
  printf "\nrk-%s-f\n%s" "$1" "$errors"
  kill -KILL "$rk_timer"
} &
wait "$rk_timer" && kill -TERM $$
wait'

# SECONDS LIMIT INTERPRETER SCRIPT. Fields: stdout, stderr, a line with the status followed by any later stderr, and
# "timeout" if the deadline passed.
rk_run() {
  RKEFIX_RUN=$4 setsid sh -c "$rk_supervisor" sh "$rk_marker" "$2" "${rk_pid_file:-/dev/null}" "${rk_own_run:-}" "$1" "$3"
}

# LIMIT OPTIONS. curl gets its options on stdin, where no other user sees them. Fields: body, status, what curl said.
rk_http() {
  { rk_said=$({ printf %s "$2" | curl -q -sS -g -K - -w "\\nrk-$rk_marker-f\\n%{http_code}" | head -c "$1" >&3; } 2>&1); } 3>&1
  printf '\nrk-%s-f\n%s' "$rk_marker" "$rk_said"
}

# The same for several requests, whose options send each body to file 3 and say what to print after it. Fields: all the
# bodies, then what curl said and printed. Both go to its stdout, because it writes to stderr a byte at a time.
#
# --no-progress-meter stops a curl before 7.67 at once: one that does not know `next` would only warn, and give every
# request the options of all.
rk_http_many() {
  { rk_said=$({ printf %s "$2" | curl -q --no-progress-meter --stderr - -K - 3>&1 >&2 | head -c "$1" >&3; } 2>&1); } 3>&1
  printf '\nrk-%s-f\n%s\n' "$rk_marker" "$rk_said"
}
