-- One row if a column has a value that differs from a given one only in its letter case.
select {{ compared.column }} as written
from {{ compared.relation }}
where
    case
        when length({{ compared.column }}) not in ({{ compared.texts | map("length") | list | literal }}) then false
        when {{ compared.column }} in ({{ compared.texts | literal }}) then false
        else lower({{ compared.column }}) in ({{ compared.texts | map("lower") | list | literal }})
    end
limit 1
