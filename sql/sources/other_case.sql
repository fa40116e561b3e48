-- One row if a column's distinct values hold one that differs from a given one only in its letter case.
select written
from {{ compared.relation }}
where
    written not in ({{ compared.texts | literal }})
    and lower(written) in ({{ compared.texts | map("lower") | list | literal }})
order by written
limit 1
