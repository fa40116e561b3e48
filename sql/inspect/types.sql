-- One row per column of a relation: its name, its type and more.
describe select * from {{ asked.relation }}
