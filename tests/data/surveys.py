"""A small made-up survey, and ways to save it."""

import csv
import io

import numpy as np
import pandas as pd

ORDER = ["low", "medium", "high"]


def survey(n_rows=60, seed=0):
    """Return a table whose satisfaction depends on income and region, and on nothing else."""
    rng = np.random.default_rng(seed)
    income = np.round(rng.uniform(900, 5000, n_rows), 2)
    region = np.resize(["North", "Île de France", "East, coast"], n_rows)
    score = income / 1000 + 1.5 * (region == "North") + rng.normal(0, 0.5, n_rows)
    table = pd.DataFrame(
        {
            "id": [f"{i:04d}" for i in range(1, n_rows + 1)],
            "visit": pd.date_range("2024-01-03", periods=n_rows, freq="5D").strftime("%Y-%m-%d"),
            "age": rng.integers(18, 80, n_rows).astype(float),
            "income": income,
            "region": region.astype(object),
            "pain": rng.choice(["None", "Mild", "Severe"], n_rows),
            "satisfaction": pd.qcut(score, 3, labels=ORDER).astype(str),
        }
    )
    table.loc[4, "age"] = table.loc[7, "region"] = np.nan
    return table


def as_text(rows, separator=",", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def cells(table):
    """Return the header and the rows as lists of text."""
    return list(csv.reader(io.StringIO(table.to_csv(index=False))))


def write(folder, content, name="table.csv"):
    """Save bytes, text or a DataFrame, and return the path."""
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False)
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def workbook(folder, name="table.xlsx", **sheets):
    """Save lists of rows as a workbook's sheets, and return the path."""
    from openpyxl import Workbook

    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append([None if pd.isna(value) else value for value in row])
    book.save(folder / name)
    return folder / name


def in_every_format(folder, n_rows=60):
    """Save the survey as each program would, with -99 for one age, and return the paths."""
    import pyreadstat

    table = survey(n_rows)
    table.loc[9, "age"] = -99
    kinds = "csv", "xlsx", "parquet", "feather", "sav", "zsav", "dta", "xpt"
    paths = {kind: folder / f"survey.{kind}" for kind in kinds}
    table.to_csv(paths["csv"], index=False)
    table["visit"] = pd.to_datetime(table.visit)
    table.to_excel(paths["xlsx"], index=False)
    typed = table.astype({"satisfaction": pd.CategoricalDtype(ORDER, ordered=True)})
    typed.to_parquet(paths["parquet"])
    typed.to_feather(paths["feather"])
    named = {"column_labels": {"age": "How old are you?"}}
    pyreadstat.write_xport(table, paths["xpt"], **named)
    levels = {"region": sorted(table.region.dropna().unique()), "satisfaction": ORDER}
    labels = {name: dict(enumerate(each, start=1)) for name, each in levels.items()}
    for name, each in labels.items():
        table[name] = table[name].map({label: code for code, label in each.items()}).astype(float)
    named["variable_value_labels"] = labels
    pyreadstat.write_dta(table, paths["dta"], **named)
    for kind in ("sav", "zsav"):
        declared = {"missing_ranges": {"age": [-99]}, "compress": kind == "zsav"}
        pyreadstat.write_sav(table, paths[kind], **declared, **named)
    return paths
