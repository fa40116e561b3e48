-- A cell as a whole number, a flag, text, a label or an id. Null where it is empty or does not fit.
select
    {% if form.name == "nothing" %}
    null
    {% elif form.name == "whole" %}
    case when cast(try_cast({{ text }} as bigint) as varchar) = {{ text }} then cast({{ text }} as bigint) end
    {% elif form.name == "flag" %}
    case
        when lower(trim({{ text }})) in ('true', 'yes', '1', 't', 'y', '1.0', 'wahr', 'ja', 'vrai', 'oui') then true
        when lower(trim({{ text }})) in ('false', 'no', '0', 'f', 'n', '0.0', 'falsch', 'nein', 'faux', 'non') then false
    end
    {% else %}
    case
        when {{ text }} < '!' or {{ text }} >= chr(160) or {{ text }} like '% ' or ends_with({{ text }}, chr(160))
            then nullif(
                {% if form.name == "text" %}
                trim({{ text }}),
                {% else %}
                regexp_replace(trim({{ text }}), '^(-?\d+)\.0+$', '\1'),
                {% endif %}
                ''
            )
        {% if form.name != "text" %}
        when {{ text }} >= ':' then {{ text }}
        when {{ text }} like '%0' and regexp_full_match({{ text }}, '-?\d+(\.0+|,00?)') then regexp_extract({{ text }}, '-?\d+')
        {% endif %}
        {% if form.name == "id" %}
        when contains({{ text }}, '+') and regexp_full_match({{ text }}, '\d([.,]\d+)?[eE]\+\d\d?')
            then case
                when
                    length(regexp_extract({{ text }}, '[.,](\d+)', 1)) >= cast(split_part({{ text }}, '+', 2) as integer)
                    and cast(split_part({{ text }}, '+', 2) as integer) < 15
                    then cast(cast(cast(replace({{ text }}, ',', '.') as double) as bigint) as varchar)
            end
        {% endif %}
        else {{ text }}
    end
    {% endif %}
