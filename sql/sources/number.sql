-- A cell as a number with the given decimal mark, or with a point and nothing else. Null where it does not fit.
-- It may have thousands separators, a currency, a percent sign, and a minus or brackets on either side.
{% set point = "\\" ~ (form.mark or ".") %}
{% set group = "[" ~ ("." if form.mark == "," else ",") ~ "'’\\pZ]" %}
{% set indian = "|[1-9]\\d?(,\\d\\d)+,\\d{3}" if form.mark == "." else "" %}
{% set digits = "((\\d+|[1-9]\\d{0,2}(" ~ group ~ "\\d{3})+" ~ indian ~ ")(" ~ point ~ "\\d*)?|" ~ point ~ "\\d+)" %}
{% set currency = "\\pZ*((US|CA|AU|NZ|HK|[ACR])?\\p{Sc}|USD|EUR|GBP|CHF|CAD|AUD|JPY|INR|[SND][EOK]K|kr|zł|Kč)?\\pZ*" %}
{% set money = currency ~ digits ~ currency %}
{% set signed = currency ~ "[-+−(]?" ~ money ~ "[-%)]?\\pZ*" %}
{% set odd_signs = "[-+−(].*-|^[^(]*\\)|\\([^)]*$" %}
select
    case
        {% if form.codes %}
        when regexp_matches({{ text }}, '^\s*(\+|0\d|\d{16,}\s*$|\d+[eE]\d+\s*$)') then null
        {% endif %}
        {% if form.whole %}
        when regexp_matches({{ text }}, {{ (point ~ "\\d*[1-9]") | literal }}) then null
        {% endif %}
        {% if form.mark == "," %}
        when
            not contains({{ text }}, '.') and not contains({{ text }}, '_')
            and isfinite(try_cast(replace({{ text }}, ',', '.') as double))
            then cast(replace({{ text }}, ',', '.') as double)
        {% else %}
        when not contains({{ text }}, '_') and isfinite(try_cast({{ text }} as double)) then cast({{ text }} as double)
        {% endif %}
        {% if form.mark %}
        when
            regexp_full_match({{ text }}, {{ signed | literal }})
            and not regexp_matches({{ text }}, {{ odd_signs | literal }})
            then
                cast(replace(regexp_replace({{ text }}, '[^\d{{ point }}]', '', 'g'), ',', '.') as double)
                / (case when contains({{ text }}, '%') then 100 else 1 end)
                * (case when regexp_matches({{ text }}, '[-−(]') then -1 else 1 end)
        {% endif %}
    end
