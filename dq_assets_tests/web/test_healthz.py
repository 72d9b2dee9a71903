from dq_assets.app.liveness import report_daemon

DEAD, OVERDUE = "The daemon is not running.", "The daily check is overdue."


def problems(site):
    response = site.get("/healthz")
    found = response.json()["problems"]
    assert (response.status_code, site.head("/healthz").status_code) == ((503, 503) if found else (200, 200))
    return found


def report(world, is_working=True, **later):
    world.timer.advance(**later or {"seconds": 10})
    report_daemon(world.workspace, is_working=is_working)


def test_it_fails_when_dagsters_daemon_or_dq_up_has_died_or_frozen(either_ledger, world, site):
    assert problems(site) == [DEAD]
    with world.ledger.lock("daemon"):
        report(world)
        assert problems(site) == []
        report(world, is_working=False)
        assert problems(site) == [DEAD]
        report(world)
        world.timer.advance(minutes=4)
        assert problems(site) == [DEAD]
        report(world)
        assert problems(site) == []
    assert problems(site) == [DEAD]


def test_it_fails_when_the_first_or_the_next_check_is_overdue_and_not_for_bad_data(world, site):
    with world.ledger.lock("daemon"):
        report(world)
        for _ in range(2):
            report(world, hours=25)
            assert problems(site) == []
            report(world, hours=2)
            assert problems(site) == [OVERDUE]
            world.run(a=30)


def test_it_alone_needs_no_token(world, serve):
    world.configure(DQ_API_TOKEN="a-long-enough-token-for-this-test")
    site = serve()
    assert problems(site) == [DEAD]
    assert site.get("/api/status").status_code == 401
