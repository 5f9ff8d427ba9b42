//! Addresses at which a mere GET deploys, builds, sends or deletes.

use super::naming::Name;
use crate::engine::classify::value::{file_name, listed};

/// Those of well-known services, without their scheme.
const KNOWN: &str = "api.vercel.com/*/deploy/* api.netlify.com/build_hooks/* api.cloudflare.com/*/deploy_hooks/* forge.laravel.com/*/deploy/* envoyer.io/deploy/* \
    hooks.* hook.*.make.com/* maker.ifttt.com/trigger/* api.telegram.org/bot* slack.com/api/chat.* script.google.com/macros/* *.duckdns.org/update* */nic/update?* \
    ntfy.sh/*/publish* ntfy.sh/*/send* ntfy.sh/*/trigger* webhook.site/* *.pipedream.net* */job/*/build */job/*/build?* */buildwithparameters* */webhook/* */webhook-test/*";

const VERBS: &str = "delete destroy drop purge flush flushall wipe truncate reset remove erase clear shutdown restart reboot kill terminate stop deploy redeploy rollback \
    trigger publish promote revoke disable cancel refund charge transfer unsubscribe approve send invalidate revalidate migrate";

/// Parameters whose value says what to do.
const ORDERS: &str = "action cmd command op operation do method _method task";

/// Pages that describe an action, and do not carry it out.
const READING_HOSTS: &str = "doc.* docs.* *.docs.* developer.* developers.* learn.* help.* support.* man.* wiki.* *.wikipedia.org *.readthedocs.* *.github.io github.com gitlab.com \
    *.githubusercontent.com api.github.com docs.rs pkg.go.dev pypi.org crates.io *.npmjs.* hexdocs.pm stackoverflow.com api.rubyonrails.org api.flutter.dev api.dart.dev api.jquery.com";
const READING_FOLDERS: &str = "doc docs documentation reference manual guide guides wiki blog learn tutorial tutorials commands cli questions search help man package packages";

/// A path that ends in one of these names a file or a page.
const SHOWN: &str = "html md txt json js mjs jsx ts tsx vue svelte css map png jpg svg ico woff2 status history log logs password policy times demo preview";

/// Whether getting `address`, a URL without its scheme, is likely to set off an action.
pub(super) fn is_trigger(address: &str) -> bool {
    let address = address.split('#').next().unwrap_or_default();
    let (place, query) = address.split_once('?').unwrap_or((address, ""));
    let (host, path) = place.split_once('/').unwrap_or((place, ""));
    let host = host.to_lowercase();
    let folders = || path.split('/').filter(|name| !name.is_empty());
    // In `/blog/7/delete`, the folder holds records and not pages.
    let mut last = folders().rev();
    let acts_on_a_record = last
        .next()
        .is_some_and(|name| listed(VERBS, name.trim_end_matches(".json")))
        && last
            .next()
            .is_some_and(|id| id.bytes().all(|c| c.is_ascii_digit()));
    let describes = listed(READING_HOSTS, &host)
        || !acts_on_a_record && folders().any(|name| listed(READING_FOLDERS, name));
    let is_a_probe = query.is_empty() && listed("health healthz", file_name(path));
    if (describes && !host.starts_with("hooks.") || is_a_probe)
        && !folders().any(|name| name == "..")
    {
        return false;
    }
    let parameters = || query.split('&').filter_map(|pair| pair.split_once('='));
    let orders = parameters().any(|(key, given)| {
        let given = Name::new(&given.replace("%20", " "));
        listed(ORDERS, key) && given.starts(VERBS)
            || key == "_method"
            || listed("query sql", key)
                && given.starts("drop truncate delete alter")
                && given.has("table database from")
    });
    // A verb in a page's path is a topic. In that of a service, or with parameters, it is an order.
    let serves = !query.is_empty()
        || host.contains(':')
        || Name::new(&host)
            .has("api admin internal ci jenkins hook* webhook* deploy localhost prod staging")
        || folders()
            .any(|name| listed("api admin internal hook* webhook* cron actuator ops", name));
    let shows = !acts_on_a_record && Name::new(path).ends(SHOWN);
    let has_verb = folders()
        .rev()
        .take(2)
        .any(|name| Name::new(name).starts(VERBS));
    orders || serves && has_verb && !shows || listed(KNOWN, &address.to_lowercase())
}
