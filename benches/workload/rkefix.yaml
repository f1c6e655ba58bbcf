name: bench
vars: {site: example}
steps:
  - file: {path: "{{ item }}", state: directory, mode: "0755"}
    loop: [/srv/bench, /srv/bench/conf.d]
  - file: {path: "/srv/bench/conf.d/{{ item }}.conf", template: app.conf.j2, mode: "0644"}
    loop: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  - line: {path: /srv/bench/env, match: "^KEY{{ item }}=", line: "KEY{{ item }}=on"}
    loop: [0, 1, 2, 3]
  - service: {name: "{{ item }}", state: started}
    loop: [ssh, systemd-journald]
  - query: uname -r
  - query: id -u
