//! What most nodes are like. It only decides which files are read ahead, and never what is made of them.

use std::rc::Rc;

use super::Node;
use crate::base::scalar::UnitName;
use crate::host::{Halt, View, join};
use crate::node::config::Config;
use crate::node::distribution::{Distribution, NAMED_UNITS_FOLDER, Role};
use crate::node::launch::Launch;
use crate::node::ports::Listeners;

/// Asks at once for what most hosts need, since each answer would otherwise lead to another exchange.
pub fn expect_files(view: &View) {
    for distribution in [Distribution::Rke2, Distribution::K3s] {
        let data = |relative| join(&distribution.usual_data_dir(), relative);
        let _ = Config::read(view, &join(&distribution.config_dir(), "config.yaml"));
        let _ = ["agent/server-ca.crt", "agent/serving-kubelet.crt"].map(|path| view.read(&data(path)));
        let _ = view.exists(&data("server/tls/server-ca.crt"));
        let _ = distribution.uses_etcd(view, &distribution.usual_data_dir(), &Config::default());
    }
    let _ = view.list(NAMED_UNITS_FOLDER);
    let _ = view.read("/etc/rancher/rke2/config.yaml.d/50-rancher.yaml");
    for unit in ["rke2-server", "rke2-agent"] {
        let _ = ["/etc/default/", "/etc/sysconfig/"].map(|folder| view.read(&format!("{folder}{unit}")));
        let _ = ["/usr/local", "/usr"].map(|prefix| view.read(&format!("{prefix}/lib/systemd/system/{unit}.env")));
    }
}

impl Node {
    /// Like [`Self::detect`]. Until the host is known, `read` is tried on a usual worker, so that the files which it needs
    /// arrive with those of the detection.
    pub fn detect_expecting(view: &View, read: impl FnOnce(&Self)) -> Result<Option<Rc<Self>>, Halt> {
        Self::detect(view).inspect_err(|halt| {
            if *halt == Halt::NeedsProbes {
                view.ask_ahead(|| read(&Self::usual_worker()));
            }
        })
    }

    fn usual_worker() -> Self {
        let distribution = Distribution::Rke2;
        let (config_dir, data_dir) = (distribution.config_dir(), distribution.usual_data_dir());
        Self {
            distribution,
            product: distribution.product(),
            role: Role::Agent,
            etcd: false,
            control_plane: false,
            name: None,
            cis: false,
            rancher: false,
            cluster: None,
            unit: UnitName::service("rke2-agent"),
            binary: distribution.name().into(),
            config_file: join(&config_dir, "config.yaml"),
            bin_dir: join(&data_dir, "bin"),
            data_dir,
            config_dir,
            has_kubelet: true,
            components: Vec::new(),
            listeners: Listeners::new(&Config::default(), None),
            launch: Launch::default(),
        }
    }
}
