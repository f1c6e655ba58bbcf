- hosts: all
  become: true
  gather_facts: false
  vars: {site: example}
  tasks:
    - file: {path: "{{ item }}", state: directory, mode: "0755"}
      loop: [/srv/bench, /srv/bench/conf.d]
    - template: {dest: "/srv/bench/conf.d/{{ item }}.conf", src: app.conf.j2, mode: "0644"}
      loop: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
    - lineinfile: {path: /srv/bench/env, regexp: "^KEY{{ item }}=", line: "KEY{{ item }}=on", create: true}
      loop: [0, 1, 2, 3]
    - systemd_service: {name: "{{ item }}", state: started}
      loop: [ssh, systemd-journald]
    - {command: uname -r, changed_when: false}
    - {command: id -u, changed_when: false}
