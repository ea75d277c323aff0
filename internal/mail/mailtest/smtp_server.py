"""A submission server for tests, which keeps what it takes as JSON."""

import asyncio
import base64
import email
import email.policy
import json
import ssl
import sys
import urllib.error
import urllib.request
from pathlib import Path

from aiosmtpd.smtp import SMTP, AuthResult, Envelope, LoginPassword, Session

folder = Path(sys.argv[1])
starttls_port, tls_port, user, password, tokens = sys.argv[2:]


class Handler:
    async def auth_XOAUTH2(self, server: SMTP, args: list[str]) -> AuthResult:
        fields = dict(
            f.split("=", 1)
            for f in base64.b64decode(args[1]).decode().split("\x01")
            if f
        )
        try:
            urllib.request.urlopen(
                tokens + "/?token=" + fields["auth"].removeprefix("Bearer ")
            )
        except urllib.error.HTTPError:
            await server.challenge_auth('{"status":"401"}')
            return AuthResult(success=False, handled=False)
        return AuthResult(success=fields["user"] == user, handled=False)

    async def handle_RCPT(
        self,
        _server: SMTP,
        _session: Session,
        envelope: Envelope,
        address: str,
        _options: list[str],
    ) -> str:
        if address.startswith("nobody@"):
            return "550 5.1.1 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(
        self, server: SMTP, _session: Session, envelope: Envelope
    ) -> str:
        failures = folder / "failures"
        if failures.exists() and (left := int(failures.read_text())):
            failures.write_text(str(left - 1))
            return "451 4.3.0 Try again later"
        keep(envelope.original_content or b"", envelope.rcpt_tos)
        if envelope.rcpt_tos[0].startswith("vanish@") and server.transport:
            server.transport.close()
        return "250 OK"


def keep(raw: bytes, recipients: list[str]) -> None:
    message = email.message_from_bytes(raw, policy=email.policy.default)
    body = message.get_body(("plain",))
    record = {
        "Recipients": recipients,
        "Raw": raw.decode(),
        "Header": {name.lower(): str(value).strip() for name, value in message.items()},
        "Text": body.get_content().replace("\r\n", "\n").rstrip("\n") if body else "",
        "Files": {
            part.get_filename(): part.get_payload()
            for part in message.iter_attachments()
        },
    }
    staged = folder / "staged"
    staged.write_text(json.dumps(record))
    staged.rename(folder / f"sent-{len(list(folder.glob('sent-*'))):05}.json")


def check_password(
    _server: SMTP,
    _session: Session,
    _envelope: Envelope,
    _mechanism: str,
    given: LoginPassword,
) -> AuthResult:
    return AuthResult(
        success=(given.login.decode(), given.password.decode()) == (user, password),
        handled=False,
    )


async def main() -> None:
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(folder / "cert.pem", folder / "key.pem")

    def session(starttls: ssl.SSLContext | None) -> SMTP:
        upgrades = starttls is not None
        return SMTP(
            Handler(),
            hostname="localhost",
            authenticator=check_password,
            auth_required=True,
            tls_context=starttls,
            require_starttls=upgrades,
            auth_require_tls=upgrades,
        )

    loop = asyncio.get_running_loop()
    await loop.create_server(lambda: session(None), "127.0.0.1", int(tls_port), ssl=tls)
    server = await loop.create_server(
        lambda: session(tls), "127.0.0.1", int(starttls_port)
    )
    await server.serve_forever()


asyncio.run(main())
