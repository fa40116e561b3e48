-- A cell as a whole number, a flag, text, a label or an id. Null where it is empty or does not fit.
{% set trimmed = "trim(" ~ text ~ ")" %}
select
    {% if form.name == "nothing" %}
    null
    {% elif form.name == "whole" %}
    case when cast(try_cast({{ text }} as bigint) as varchar) = {{ text }} then cast({{ text }} as bigint) end
    {% elif form.name == "flag" %}
    case
        when lower({{ trimmed }}) in ('true', 'false') then cast({{ trimmed }} as boolean)
        when lower({{ trimmed }}) in ('yes', '1', 't', 'y', '1.0', 'wahr', 'ja', 'vrai', 'oui') then true
        when lower({{ trimmed }}) in ('no', '0', 'f', 'n', '0.0', 'falsch', 'nein', 'faux', 'non') then false
    end
    {% else %}
    case
        {# Few cells need tidying, and these tests cost far less than to tidy all. #}
        when
            {{ text }} between '{{ "!" if form.name == "text" else ":" }}' and '~'
            and not ends_with({{ text }}, ' ') and not ends_with({{ text }}, chr(160))
            then {{ text }}
        {% if form.name != "text" %}
        when strlen({{ text }}) in (32, 36) and {{ text }} >= '0' and not ends_with({{ text }}, ' ') then {{ text }}
        when not regexp_full_match({{ text }}, '[-+\d.,eE''\pZ]+') then nullif({{ trimmed }}, '')
        {% if form.mark == "," %}
        when regexp_full_match({{ trimmed }}, '[1-9]\d{0,2}(\.\d{3}){1,2}') then replace({{ trimmed }}, '.', '')
        {% endif %}
        when regexp_full_match({{ trimmed }}, '-?\d+(\.0+|,00?)') then regexp_extract({{ text }}, '-?\d+')
        {% endif %}
        {% if form.name == "id" %}
        when regexp_full_match({{ trimmed }}, '[1-9]\d{0,2}([,''\pZ]\d{3})+(\.0+)?')
            then regexp_replace({{ text }}, '\.0+|\D', '', 'g')
        when regexp_full_match({{ trimmed }}, '\d([.,]\d+)?[eE]\+\d\d?')
            then case
                when
                    cast(split_part({{ text }}, '+', 2) as integer)
                    <= least(14, length(regexp_extract({{ text }}, '[.,](\d+)', 1)))
                    then cast(cast(cast(replace({{ text }}, ',', '.') as double) as bigint) as varchar)
            end
        {% endif %}
        else nullif({{ trimmed }}, '')
    end
    {% endif %}
