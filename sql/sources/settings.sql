-- One row: the settings that a further connection must share with this one.
select
    current_setting('threads') as threads,
    current_setting('timezone') as session_zone
