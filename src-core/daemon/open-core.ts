import { EventEmitter } from "node:events";
import { join } from "node:path";
import type { Basics, BrokenCore, Core, McpClients, VerifyMandate } from "../api/core.ts";
import { createMemory } from "../api/memory.ts";
import { reserveWarnings } from "../api/views/reserve-view.ts";
import { createHttpCarrier } from "../carriers/http/carrier.ts";
import { noticingMcpInvoices } from "../carriers/mcp/notice-invoice.ts";
import { Downloads } from "../content/downloads.ts";
import { ContentStore } from "../content/store.ts";
import { DiscoveryOnDemand } from "../discovery/on-demand.ts";
import { Membership } from "../fleet/membership.ts";
import { createScreen } from "../guards/screen.ts";
import type { Paths } from "../ipc/paths.ts";
import { explainLedgerError } from "../ledger/errors.ts";
import type { Lock } from "../ledger/lock.ts";
import { type OpenLedger, openLedger } from "../ledger/open.ts";
import { networkOf, TOKENS, type Token } from "../money/catalog.ts";
import { systemResolver } from "../net/address.ts";
import { createHttpTransport } from "../net/http-transport.ts";
import { Notices } from "../notices/notices.ts";
import { Approvals } from "../owner/approvals.ts";
import { Controls } from "../owner/controls.ts";
import { DesktopSession } from "../owner/desktop.ts";
import { GrantRequests } from "../owner/grant-requests.ts";
import { createMoving, type Moving } from "../owner/moving.ts";
import { PairedTrays } from "../owner/paired-trays.ts";
import { Passphrase } from "../owner/passphrase.ts";
import { PolicyStore, tokensOf } from "../owner/policy-store.ts";
import { TrayPresence } from "../owner/tray-presence.ts";
import { Purchases } from "../purchase/purchases.ts";
import type { AccountHistory } from "../rails/history.ts";
import { connectRails } from "../rails/rails.ts";
import { Reconciler } from "../rails/reconciler.ts";
import { Relayers } from "../rails/relayers.ts";
import { openReader } from "../reader/reader.ts";
import { watchedReserve } from "../reserve/alarm.ts";
import { Reserving } from "../reserve/reserving.ts";
import { Bookkeeper } from "../statement/bookkeeper.ts";
import { systemClock } from "../system/clock.ts";
import { UserError } from "../system/errors.ts";
import { knownRelayerAt } from "../system/known-relayers.ts";
import { createLog } from "../system/log.ts";
import { isSharedWithGroup } from "../system/platform.ts";
import { Keychain } from "../wallet/keychain.ts";
import { KeychainProgram } from "../wallet/keychain-program.ts";
import { recoverRetirements } from "../wallet/retirements.ts";
import { Wallet } from "../wallet/wallet.ts";

export interface CoreOptions {
  mcpClients: McpClients;
  verifyMandate?: VerifyMandate;
}

/** The bundle's other entry points lie beside it. */
function script(name: string): string {
  return join(import.meta.dirname, name);
}

async function wire(basics: Basics, opened: OpenLedger, verifyMandate: VerifyMandate | undefined): Promise<Core> {
  const { paths, desktop } = basics;
  const { ledger } = opened;
  const clock = systemClock;
  const changes = new EventEmitter<{ change: [] }>();
  const changed = (): void => void changes.emit("change");

  const policies = new PolicyStore(paths.config, ledger).on("changed", changed);
  const accepted = (): ReturnType<PolicyStore["current"]>["accepted"] => policies.current().accepted;
  const fleet = new Membership(ledger, paths.fleet, changed);
  const rules: Core["rules"] = () => {
    const local = policies.current().rules;
    return "code" in local || !fleet.policy ? local : { ...local, policies: [...local.policies, fleet.policy] };
  };
  const tokens = (): readonly Token[] => {
    const policy = accepted()?.policy;
    return policy ? tokensOf(policy) : TOKENS;
  };

  const keychain = new Keychain(
    script("keychain-helper.js"),
    () => desktop.environment(),
    new KeychainProgram(paths.keychainProgram),
  );
  const stopsWhenLocked = (): boolean => {
    // As with any limit, an edit that awaits the owner can turn this on, and cannot turn it off.
    const { parsed } = policies.current().file;
    return [policies.accepted, "policy" in parsed ? parsed.policy : undefined].some(
      (policy) => policy?.keychain.stopWhenLocked,
    );
  };
  recoverRetirements(ledger, paths.retiredKeys);
  const wallet = new Wallet(ledger, keychain, stopsWhenLocked, paths.retiredKeys);
  const transport = createHttpTransport(systemResolver);
  const http = createHttpCarrier(transport, clock);
  const downloads = new Downloads(paths.downloads, isSharedWithGroup(paths.agent), clock);
  // From the accepted policy alone: an edit that awaits the owner must not delete anything.
  const content = new ContentStore(ledger, paths.content, clock, () => policies.accepted?.content);
  const facilitatorUrls = (): readonly string[] => accepted()?.policy.facilitators ?? [];
  const relayers = new Relayers({ transport, clock, facilitatorUrls });
  const railOn = connectRails({
    transport,
    clock,
    tokens,
    endpointUrls: (network) => accepted()?.policy.networks.get(network),
    facilitatorUrls,
    withdrawals: (network, from) => ledger.withdrawals.from(network, from),
    reserveOf: (network, payee) => watchedReserve(ledger, network, payee),
  });
  const enabledNetworks = (): string[] => [...(accepted()?.policy.networks.keys() ?? [])];
  const reconciler = new Reconciler({
    ledger,
    clock,
    enabledNetworks,
    observerFor: (network, payer) => railOn(network).observer(network, payer),
    checkPayees: (offer) => railOn(offer.token.network).checkPayees?.(offer),
    accountsOn: (network) =>
      [...new Set([wallet.address, ...moving.emptying.watched(), ...reserving.watched(network)])].flatMap(
        (one) => wallet.accountOn(network, one) ?? [],
      ),
  }).on("view", changed);
  const reserving: Reserving = new Reserving({
    ...{ ledger, clock, wallet, railOn, relayers, enabledNetworks },
    chain: reconciler,
    hasRelayer: (network) => facilitatorUrls().some((url) => networkOf(network).test || !knownRelayerAt(url)?.testOnly),
    onChange: changed,
  });
  wallet.on("changed", () => reserving.start());
  const moving: Moving = createMoving({
    draws: reserving,
    ledger,
    clock,
    wallet,
    chain: reconciler,
    railOn,
    enabledNetworks,
    tokens,
    relayers,
  });
  wallet.on("changed", changed).on("changed", () => reconciler.start());
  policies.on("changed", () => reconciler.hurry()).on("changed", () => moving.emptying.hurry());

  const historyOn = (network: string): AccountHistory => railOn(network).history;
  const bookkeeper = new Bookkeeper({ ledger, clock, tokens, historyOn, log: basics.log });
  bookkeeper.start();
  reconciler.on("stored", (network, payer) => bookkeeper.follow(network, payer));
  policies.on("changed", () => bookkeeper.endpointsChanged());

  const notices = new Notices({
    ledger,
    clock,
    transport,
    log: basics.log,
    settings: () => policies.accepted?.notify,
    reserveWarnings: () => reserveWarnings({ reserving }),
    onChange: changed,
  });
  policies.on("changed", () => notices.followPolicy());

  const discovery = new DiscoveryOnDemand({
    ...{ ledger, clock, rules, tokens, http, log: basics.log },
    script: script("index-thread.js"),
    paths: { index: paths.serviceIndex, ledger: paths.ledger },
    catalogs: () => policies.accepted?.catalogs ?? [],
  });
  policies.on("changed", () => discovery.follow());

  const tray = new TrayPresence(paths.dataDir, desktop);
  const summonOwner = async (): Promise<boolean> => {
    // A call that comes back to a request writes no record, and the prompt says whether one is waiting.
    changed();
    return tray.isOpen || (accepted()?.policy.approval.openTray === true && tray.summon());
  };
  const purchases: Purchases = new Purchases({
    ledger,
    clock,
    content,
    carrier: noticingMcpInvoices(http),
    wallet,
    rules,
    fleet,
    draws: reserving,
    chain: reconciler,
    memory: basics.memory.requests,
    summonOwner,
    screen: createScreen({ clock, transport, fetch: (call) => purchases.fetch(call) }),
  });
  reconciler.on("view", () => {
    for (const network of enabledNetworks()) {
      const account = wallet.accountOn(network);
      if (account) purchases.time.putDayRight(network, account);
    }
  });
  // Before any call is taken: what a crash left open gets its receipt.
  policies.current();
  await content.recover();
  purchases.tidy();

  const core = {
    ...basics,
    clock,
    ledger,
    policies,
    rules,
    tokens,
    wallet,
    transport,
    http,
    content,
    downloads,
    approvals: new Approvals(ledger, clock),
    grantRequests: new GrantRequests({ ledger, clock, rules, summonOwner, onWaitersChanged: changed }),
    railOn,
    moving,
    reserving,
    reconciler,
    bookkeeper,
    fleet,
    purchases,
    tray,
    pairedTrays: new PairedTrays(ledger, clock),
    passphrase: new Passphrase(ledger, clock),
    notices,
    discovery,
    changes,
    verifyMandate,
    async close() {
      reconciler.stop();
      bookkeeper.stop();
      moving.stop();
      reserving.stop();
      keychain.close();
      await Promise.all([fleet.stop(), notices.stop(), discovery.stop(), basics.close()]);
      await opened.close();
    },
  };
  return { ...core, controls: new Controls(core) };
}

export function basicsOf(paths: Paths, { mcpClients }: CoreOptions): Basics {
  const reader = openReader(script("reader-thread.js"), paths.ledger);
  return {
    paths,
    mcpClients,
    reader,
    memory: createMemory(),
    log: createLog(paths.log),
    desktop: new DesktopSession(paths.desktop),
    closers: new Set<() => Promise<void>>(),
    close: () => reader.close(),
  };
}

/** The one place where the parts meet. The caller holds the directory's lock. */
export async function openCore(paths: Paths, lock: Lock, options: CoreOptions): Promise<Core | BrokenCore> {
  const basics = basicsOf(paths, options);
  let opened: OpenLedger | undefined;
  try {
    opened = openLedger(paths, systemClock, lock);
    return await wire(basics, opened, options.verifyMandate);
  } catch (thrown) {
    await opened?.close();
    const fault = explainLedgerError(thrown);
    if (!(fault instanceof UserError)) throw fault;
    return { ...basics, fault };
  }
}
