from pyinfra.operations import files, server, systemd

for directory in ("/srv/bench", "/srv/bench/conf.d"):
    files.directory(path=directory, mode="755")
for item in range(10):
    files.template(
        src="app.conf.j2",
        dest=f"/srv/bench/conf.d/{item}.conf",
        mode="644",
        jinja_env_kwargs={"trim_blocks": True},
        item=item,
        site="example",
    )
for item in range(4):
    files.line(path="/srv/bench/env", line=f"^KEY{item}=.*$", replace=f"KEY{item}=on")
for service in ("ssh", "systemd-journald"):
    systemd.service(service=service, running=True)
server.shell(commands=["uname -r"])
server.shell(commands=["id -u"])
