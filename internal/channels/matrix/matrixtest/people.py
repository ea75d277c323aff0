"""Runs Synapse on loopback, and people who use it through matrix-nio.

It prints both addresses, and ends when its standard input is closed.
"""

import asyncio
import base64
import io
import json
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

import aiohttp
import nio
from aiohttp import web
from nio.crypto.attachments import decrypt_attachment

Json = dict[str, Any]
FOLDER = Path(sys.argv[1])
PASSWORD = "made-up-password"


def start_synapse(port: int) -> subprocess.Popen[bytes]:
    free = {"per_second": 1000, "burst_count": 1000}
    listener = {"port": port, "type": "http", "bind_addresses": ["127.0.0.1"]}
    config = {
        "server_name": "home.test",
        "report_stats": False,
        "listeners": [listener | {"resources": [{"names": ["client", "media"]}]}],
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "media_store_path": str(FOLDER / "media"),
        "signing_key": "ed25519 a_test " + "A" * 43,
        "macaroon_secret_key": "made-up",
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "bcrypt_rounds": 4,
        "presence": {"enabled": False},
        "caches": {"sync_response_cache_duration": 0},
        "rc_message": free,
        "rc_registration": free,
        "rc_room_creation": free,
        "rc_login": {"address": free, "account": free},
        "rc_joins": {"local": free},
        "rc_invites": {"per_room": free, "per_user": free, "per_issuer": free},
    }
    (FOLDER / "synapse.json").write_text(json.dumps(config))
    command = [sys.executable, "-m", "synapse.app.homeserver", "-c", "synapse.json"]
    with open(FOLDER / "synapse.log", "wb") as log:
        return subprocess.Popen(command, cwd=FOLDER, stdout=log, stderr=log)


class Person:
    """One device, which syncs whenever it is asked to do something."""

    def __init__(self, homeserver: str, name: str) -> None:
        config = nio.AsyncClientConfig(store=nio.store.SqliteMemoryStore)
        self.client = nio.AsyncClient(homeserver, name, config=config)
        self.lock = asyncio.Lock()
        self.heard: dict[str, Json] = {}

    async def register(self) -> str:
        await self.client.register(self.client.user, PASSWORD)
        await self.sync()
        return self.client.access_token

    async def sync(self, wait: int = 0) -> None:
        client = self.client
        news = await client.sync(wait, {"room": {"timeline": {"limit": 500}}})
        if client.should_upload_keys:
            await client.keys_upload()
        if client.should_query_keys:
            await client.keys_query()
        for room in news.rooms.invite:
            await client.join(room)
        for room, joined in news.rooms.join.items():
            for event in joined.timeline.events:
                if event.source["sender"] != client.user_id:
                    await self.hear(room, event)

    async def hear(self, room: str, event: nio.Event) -> None:
        content = event.source.get("content", {})
        data = b""
        if keys := content.get("file"):
            sealed = (await self.client.download(keys["url"])).body
            digest = keys["hashes"]["sha256"]
            data = decrypt_attachment(sealed, keys["key"]["k"], digest, keys["iv"])
        elif "url" in content:
            data = (await self.client.download(content["url"])).body
        self.heard[event.source["event_id"]] = event.source | {
            "room_id": room,
            "decrypted": getattr(event, "decrypted", False),
            "session": getattr(event, "session_id", ""),
            "data": base64.b64encode(data).decode(),
        }

    async def events(self) -> list[Json]:
        await self.sync(100)
        return list(self.heard.values())

    async def create(self, invite: list[str], encrypted: bool) -> str:
        state = [nio.EnableEncryptionBuilder().as_dict()] if encrypted else []
        created = await self.client.room_create(
            invite=invite, is_direct=len(invite) == 1, initial_state=state
        )
        return created.room_id

    async def send(self, room: str, kind: str, content: Json, data: str) -> str:
        await self.sync()
        if data:
            plain = base64.b64decode(data)
            encrypt = self.client.rooms[room].encrypted
            stored, keys = await self.client.upload(
                io.BytesIO(plain), encrypt=encrypt, filesize=len(plain)
            )
            address = {"url": stored.content_uri}
            content |= {"file": keys | address} if encrypt else address
        sent = await self.client.room_send(
            room, kind, content, ignore_unverified_devices=True
        )
        return sent.event_id


async def serve(homeserver: str, synapse: subprocess.Popen[bytes]) -> None:
    async with aiohttp.ClientSession() as http:
        while True:
            if synapse.poll() is not None:
                sys.exit((FOLDER / "synapse.log").read_text()[-3000:])
            try:
                async with http.get(homeserver + "/health"):
                    break
            except aiohttp.ClientError:
                await asyncio.sleep(0.1)
    people: dict[str, Person] = {}

    async def act(request: web.Request) -> web.Response:
        name = request.match_info["name"]
        if name not in people:
            people[name] = Person(homeserver, name)
        action = getattr(people[name], request.match_info["action"])
        async with people[name].lock:
            return web.json_response(await action(**await request.json()))

    app = web.Application()
    app.router.add_post("/{name}/{action}", act)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(homeserver, f"http://127.0.0.1:{runner.addresses[0][1]}", flush=True)
    await asyncio.to_thread(sys.stdin.read)
    for person in people.values():
        await person.client.close()


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    synapse = start_synapse(port)
    try:
        asyncio.run(serve(f"http://127.0.0.1:{port}", synapse))
    finally:
        synapse.kill()
        synapse.wait()


main()
