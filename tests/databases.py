"""Running an exported expression in SQLite, DuckDB and a PostgreSQL cluster of the tests' own."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import polars as pl
import pytest

_TYPES = {pl.Float64: "DOUBLE PRECISION", pl.Int64: "BIGINT", pl.Boolean: "BOOLEAN"}


def _programs():
    on_path = shutil.which("initdb")
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    return debian[-1] if debian else on_path and Path(on_path).resolve().parent


@contextmanager
def postgres_cluster():
    """Start a cluster on loopback, and give a connection to it."""
    if not (programs := _programs()):
        pytest.skip("PostgreSQL is not installed")
    import psycopg

    # PostgreSQL refuses to run as root, and nobody else may enter pytest's own folder.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder, socket.socket() as spare:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
        spare.close()
        settings = f"-h 127.0.0.1 -p {port} -k {folder} -F -c jit=off"
        run("pg_ctl", "start", "-w", "-l", f"{folder}/log", "-o", settings)
        try:
            address = {"host": "127.0.0.1", "port": port, "user": "tester", "dbname": "postgres"}
            with psycopg.connect(**address, autocommit=True) as connection:
                yield connection
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


def sqlite():
    return closing(sqlite3.connect(":memory:"))


def duck():
    return closing(duckdb.connect(config={"threads": 1}))


def fill(database, frame, types=None):
    """Make the table t hold a frame. ``types`` names some columns' types in SQL."""
    frame = frame.cast({pl.Date: pl.String})
    kinds = {name: _TYPES.get(kind, "TEXT") for name, kind in frame.schema.items()} | (types or {})
    columns = ", ".join('"{}" {}'.format(name.replace('"', '""'), kinds[name]) for name in kinds)
    database.execute("DROP TABLE IF EXISTS t")
    database.execute(f"CREATE TABLE t ({columns})")
    rows = (", ".join(map(_literal, row)) for row in frame.rows())
    database.execute(f"INSERT INTO t VALUES {', '.join(f'({row})' for row in rows)}")


def _literal(cell):
    if cell is None or isinstance(cell, bool):
        return {None: "NULL", True: "TRUE", False: "FALSE"}[cell]
    return "'" + str(cell).replace("'", "''") + "'"


def select(database, expression):
    return [answer for (answer,) in database.execute(f"SELECT {expression} FROM t").fetchall()]
