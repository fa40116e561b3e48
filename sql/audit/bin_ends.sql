-- One row per phase and bin: the least and the greatest of its amounts.
select phase, bin, min(amount) as lowest, max(amount) as highest
from step.bins
group by phase, bin
