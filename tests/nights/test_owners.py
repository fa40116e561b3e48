"""[owners]: a digest of each team's own experiments, by mail."""

from tests.nights.server import SOUND_WIN, text
from tests.nights.shop import FLAT

OWNERS = '[owners.Payments]\nto = ["pay@example.com", "board@example.com"]\n[owners.Idle]\nto = "idle@example.com"\n'


def test_an_owner_gets_their_own_experiments_once_and_their_corrections(shop, serve):
    shop.add("checkout", SOUND_WIN, 'owner = "payments "')
    shop.add("search", SOUND_WIN, 'owner = "Discovery"')
    server = serve()
    shop.mail += OWNERS
    shop.save()
    shop.run(5)
    for _ in range(2):
        shop.send(5)
    [own] = server.inbox("pay")
    assert own["Subject"].startswith("Payments: 1 to ship") and "search" not in text(own)
    assert [len(server.inbox(name)) for name in ("board", "idle")] == [2, 0]
    for name, owner, mails in (("search", "Discovery", 1), ("checkout", "Payments", 2)):
        shop.add(name, FLAT, f'owner = "{owner}"')
        shop.run(5)
        shop.send(5)
        assert len(server.inbox("pay")) == mails
    assert "Do not act on “Ship new”" in text(server.inbox("pay")[1])
