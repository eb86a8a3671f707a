import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

import { findServer } from "./binary";

const PATH_SETTING = "tfsnag.path";

// By name, since the language of these files depends on which other extensions are installed.
const DOCUMENTS = [
  { scheme: "file", pattern: "**/*.{tf,tofu,tfvars,hcl}" },
  { scheme: "file", pattern: "**/*.{tf,tofu,tfvars}.json" },
];

class Server {
  private client: LanguageClient | undefined;
  private isWanted = false;
  /** Starts and stops take turns, so that two quick restarts leave one process. */
  private queue = Promise.resolve();

  constructor(private readonly log: vscode.LogOutputChannel) {}

  /** Nothing runs, and a missing binary goes unmentioned, until a Terraform file is open. */
  startFor(document: vscode.TextDocument): void {
    if (!this.isWanted && vscode.languages.match(DOCUMENTS, document) > 0) {
      void this.restart();
    }
  }

  restartIfWanted(): void {
    if (this.isWanted) {
      void this.restart();
    }
  }

  restart(): Promise<void> {
    this.isWanted = true;
    this.queue = this.stop()
      .then(() => this.start())
      .catch((error: unknown) => {
        void this.report(error instanceof Error ? error.message : String(error));
      });
    return this.queue;
  }

  stop(): Promise<void> {
    this.queue = this.queue.then(async () => {
      const client = this.client;
      this.client = undefined;
      // A server that has crashed or hangs must not stand in the way of the next one.
      await client?.dispose().catch((error: unknown) => {
        this.log.warn("The server did not stop cleanly.", error);
      });
    });
    return this.queue;
  }

  private async start(): Promise<void> {
    const executable = await findServer(vscode.workspace.getConfiguration().get<string | null>(PATH_SETTING) ?? "");
    this.log.info(`Starting ${executable.command}`);
    this.client = new LanguageClient("tfsnag", executable, { documentSelector: DOCUMENTS, outputChannel: this.log });
    await this.client.start();
  }

  private async report(message: string): Promise<void> {
    this.log.error(message);
    const choice = await vscode.window.showErrorMessage(message, "Open Settings", "Retry");
    if (choice === "Open Settings") {
      await vscode.commands.executeCommand("workbench.action.openSettings", PATH_SETTING);
    } else if (choice === "Retry") {
      await this.restart();
    }
  }
}

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("tfsnag", { log: true });
  const server = new Server(log);
  running = server;
  context.subscriptions.push(
    log,
    vscode.commands.registerCommand("tfsnag.restart", () => server.restart()),
    vscode.workspace.onDidOpenTextDocument((document) => {
      server.startFor(document);
    }),
    vscode.workspace.onDidChangeConfiguration((event) => {
      if (event.affectsConfiguration(PATH_SETTING)) {
        server.restartIfWanted();
      }
    }),
  );
  for (const document of vscode.workspace.textDocuments) {
    server.startFor(document);
  }
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
