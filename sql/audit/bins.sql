-- One row per phase and distinct amount of a quantile metric in the control, with the amount's histogram bin.
-- Bin boundaries (marks) are spaced along the ranks, most densely at the quantile. An amount whose ranks include a mark
-- has a bin to itself, so that ties are never split. The amounts between two marks share a bin.
{% set q = quantile.q %}
{% macro marks_before(rank) %}
least(greatest(
    floor(sign({{ rank }} - middle) * 4 * ln(1 + abs({{ rank }} - middle) / rank_error / 2)) + {{ audit.marks // 2 }}, 0
), {{ audit.marks }})
{%- endmacro %}
with tally as (
    select phase, amount, count(*) as copies
    from step.quantile_rows_{{ quantile.name }}
    inner join step.cell_segments using (cell)
    where experiment = {{ query.number }} and arm = 0 and segment = 0
    group by phase, amount
),

ranked as (
    select
        *,
        sum(copies) over (partition by phase order by amount rows unbounded preceding) as reached,
        {{ q | literal }} * sum(copies) over (partition by phase) as middle,
        sqrt({{ (q * (1 - q) / audit.smallest_share) | literal }} * sum(copies) over (partition by phase)) as rank_error
    from tally
)

select
    phase,
    amount,
    cast({{ marks_before("reached - copies") }} + {{ marks_before("reached") }} as integer) as bin
from ranked
