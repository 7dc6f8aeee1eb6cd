-- Filters for compare_duckdb.py, one to a line. Where mapsieve differs on purpose, a comment says how to ask DuckDB.

-- Comparisons and logic
i = 5
i == 5
i != 5
i <> n
i >= 10 AND x < 50
i < 0 OR n = 3 AND ok
NOT i > 10
NOT (i > 10 OR x > 10)
i BETWEEN 10 AND 20
x NOT BETWEEN 2.5 AND 60
i IN (1, 2, 3)
i IN (1, 2, 3, 5, 8, 13, 21)
i NOT IN (1, 2, 3, 5, 8, 13)
i IN (1, NULL, n)
(i NOT IN (1, NULL)) IS NULL
i IN (1.5, 2.0, 30)
x IN (0, 2.5, 7.25, 10, 11, 12.5)
mag IN (4.1, 1.1, 0.3, 2.2, 3.3)
fare IN (0.1, 0.2, 5, 6.25, 7.5)
kind IN ('bar', 'cafe')
lower(kind) NOT IN ('bar', 'cafe', 'bank', 'x', 'y')
d IN ('2024-03-10', '2024-11-03')
i IN [1, 2, 30]
i IS NULL
s IS NOT NULL
s NOTNULL
i IS DISTINCT FROM n
s IS NOT DISTINCT FROM wide
x IS NOT DISTINCT FROM i
ok
NOT ok
ok = true
ok = 1
ok = 'false'
ok IS TRUE
ok IS NOT FALSE
(i > 5) IS UNKNOWN
(i > 5) = ok
(i > 5) <> (x > 5)
i = '5'
i > 5.5
i < x
10 < i
small > 200
small > -1 AND small < 1000
big = 9007199254740993
big + 1 > 9007199254740993
huge = 18446744073709551615
huge > big
"addr.city" = 'bridge'
KIND = 'bar'
1 = 1 AND i > 50
x = 0

-- Choices
CASE WHEN i > 50 THEN 'high' WHEN i > 10 THEN 'middle' ELSE 'low' END = 'middle'
CASE kind WHEN 'bar' THEN 1 WHEN 'cafe' THEN 2 END = 2
CASE WHEN ok THEN fare ELSE i END > 10
CASE WHEN ok THEN x > 5 ELSE i > 5 END
CASE WHEN code <> 'n/a' THEN code::DOUBLE END > 50
CASE WHEN n = 0 THEN NULL ELSE i / n END > 10
if(ok, i, n) > 5
coalesce(i, 0) = 0
coalesce(i, x, 7) > 6
coalesce(kind, 'none') = 'none'
coalesce(d, '2000-01-01') < '2024-03-01'
coalesce(ts, d) > '2024-06-01'
coalesce(ok, false)
ifnull(s, '') = ''
nullif(s, '') IS NULL
i / nullif(n, 0) > 5
greatest(i, n, x) > 60
least(fare, tip) < 0.15
greatest(d, d2) > '2024-12-01'
least(s, kind) = kind

-- Numbers
fare + tip = 0.3
fare - tip = 0
fare * 3 = 0.3
fare * 1.1 > 22
tip / fare > 0.2 AND fare <> 0
tip > fare * 0.15
fare % 1 = 0.1
fare = 0.1
fare > x
-fare < -10
mag = 4.1
abs(mag) = 4.1
mag >= 4.1
mag <= -0.3
mag * 2 = 8.2
mag + 0.1 > 4.2
mag BETWEEN 1.1 AND 2.3
mag::DOUBLE > 1.1
round(mag, 1) = 2.3
coalesce(mag, 0) = 0.7
mag > x
i + n * 2 > 50
(i + n) * 2 > 50
i / 2 = 2.5
i // 10 = -1
x // 2 > 10.2
i % 2 = 0
i % 3 = -1
x % 2 > 1
mod(i, 5) = 1
i * 0.1 = 0.3
-i > 5
x > 1e1
x > .5
x + 0.1 + 0.2 = 0.30000000000000004
i * 100 > 5_000
abs(i - 50) < 10
sign(x) = -1
round(x) = 3
round(x, 1) = 2.3 OR round(x, 2) > 90.5
round(x, -1) = 50
round(i, -1) = 20
round(fare) = 0
round(tip, 2) = 0.1
floor(x) = -1
ceil(x) = 0
ceiling(fare) = 1
floor(fare) = -1
trunc(x) = 0
floor(i / 10) * 10 = 20
sqrt(abs(x)) > 5
cbrt(x) > 3.1
pow(x, 2) > 100
power(2, n) = 8
x ^ 2 + i ^ 2 < 900
2 * n ** 2 = 18
-n ^ 2 = 9
exp(mag) > 10
ln(n + 1) > 1
log(n + 1) > 0.5
log10(small + 1.0) > 2
log2(n + 1) = 3
log(2, n + 1) > 2.1
sin(radians(x)) > 0.6
cos(x) < 0
tan(x) > 1
degrees(atan2(i, x + 0.1)) > 50
asin(n / 10) + acos(n / 20) + atan(x) > 3
x > pi()
isinf(odd)
isfinite(odd)
i & 4 = 4
i | 1 = 7
n << 2 = 8
i >> 1 = 3
xor(i, n) > 50

-- Casts
CAST(x AS INTEGER) = 2
x::INT % 2 = 0
fare::INT = 0
CAST(i AS DOUBLE) / 3 > 10
x::DECIMAL(10, 1) > 50.3
tip::DECIMAL(5, 2) = 0.1
x::FLOAT > 7.25
CAST(i AS VARCHAR) LIKE '1%'
x::VARCHAR LIKE '%.25'
mag::TEXT = '4.1'
fare::VARCHAR LIKE '%.10'
ok::VARCHAR = 'true'
ok::INT + n > 5
n::BOOLEAN
digits::INT > 50
digits = 7
TRY_CAST(code AS INTEGER) = 2
TRY_CAST(code AS DOUBLE) IS NULL
TRY_CAST(code AS DECIMAL(4, 2)) > 1.2
TRY_CAST(small AS TINYINT) IS NULL
TRY_CAST(i AS UINTEGER) IS NULL
TRY_CAST(s AS DATE) IS NULL AND ok
iso::DATE = '2024-03-10'
CAST(iso AS TIMESTAMP) > '2024-11-03 01:00'
hhmm::TIME > '9:00'
ts::DATE = d
ts::TIME < '06:00'
ny::DATE = '2024-03-09'
ny::TIMESTAMP > '2024-11-03 01:15'
d::TIMESTAMP < ts
d::VARCHAR LIKE '2024-03%'
ts::VARCHAR LIKE '%:30:00'
ts::VARCHAR LIKE '%.25'
ny::VARCHAR LIKE '%-04'
t::VARCHAR LIKE '09:%'
(ts - ts2)::VARCHAR LIKE '1 day %'

-- Text
s = 'Main St'
s > 'M'
s BETWEEN 'A' AND 'N'
s = 'O''Hare'
s = ''
s LIKE 'Main%'
s LIKE '%st'
s NOT LIKE '%a%'
s LIKE '_a%'
s LIKE '__'
s LIKE '%\%'
s LIKE '%\%' ESCAPE '!'
s LIKE '%!%' ESCAPE '!'
s LIKE 'a\_b' ESCAPE '\'
s ILIKE '%BRIDGE%'
s ILIKE 'zÜ%'
kind NOT ILIKE 'b%'
s ~~ 'M%'
s !~~* 'm%'
s LIKE '%' || left(kind, 1) || '%'
wide ILIKE s
lower(s) = 'main st'
upper(s) LIKE '%ÜR%'
upper(s) LIKE 'STRA_E 5'
s.lower() = 'a1'
trim(s) = 'Oak Ave'
ltrim(s) LIKE 'Oak%'
rtrim(s) LIKE '%Ave'
trim(s, 'ab') = '_'
trim(LEADING '0' FROM code) = '7'
ltrim(code, '0') = '7'
length(s) > 6
len(s) = 2
strlen(s) > length(s)
substr(s, 1, 4) = 'Main'
substr(s, 3) = 'rich'
substr(s, -2) = 'St'
substring(s FROM 2 FOR 2) = 'ai'
substring(s, n, 1) = 'a'
s[1] = 'a'
s[2:3] = 'ai'
s[:2] = 'Zü'
s[-2:] = 'St'
left(s, 1) = 'O'
right(s, 2) = 'Rd'
left(s, -3) = 'Main'
s || kind LIKE '%tb%'
kind || '-' || i = 'bar-5' OR kind || n + 1 = 'bar3'
concat(kind, ' ', n) LIKE '% '
concat_ws('-', kind, n, s) LIKE 'bar-_-%'
contains(s, 'ridge')
contains(s, wide)
'ar' IN kind
starts_with(s, 'O')
s ^@ 'M'
ends_with(kind, 'k')
prefix(s, 'a') OR suffix(s, 'e')
strpos(s, 'r') = 3
instr(s, ' ') > 0
position('a' IN s) = 2
replace(s, ' ', '') = 'MainSt'
reverse(kind) = 'rab'
repeat(kind, 2) = 'barbar'
lpad(digits, 3, '0') LIKE '00_'
rpad(kind, 4, '.') = 'bar.'
split_part(s, ' ', 2) = 'St'
split_part(s, ',', -1) = 'c'
string_split(s, ' ')[1] = 'Old'
len(string_split(s, ' ')) = 3
list_contains(string_split(s, ','), 'b')
ascii(s) = 77
chr(65 + n::INT) = 'C'
strip_accents(s) = 'Zurich'
levenshtein(kind, 'bark') <= 1

-- Regular expressions
regexp_matches(s, '^[A-Z]')
regexp_matches(s, 'bridge', 'i')
regexp_matches(s, '\d+')
regexp_matches(s, '^\w+$')
regexp_matches(s, '\b(St|Rd)\b')
regexp_matches(s, '^[\w.]+@\w+\.org$')
regexp_matches(s, '(?i)MAIN\s')
regexp_matches(s, '\p{Han}')
NOT regexp_matches(code, '^[0-9]+$')
regexp_full_match(s, '[a-z ]+')
s ~ 'ai'
s !~ '^[a-z]'
s ~* '^m'
s SIMILAR TO '[A-Z].*'
kind NOT SIMILAR TO 'ba|cafe'
regexp_extract(s, '\d+') = '95'
regexp_extract(s, '(\w+) (\w+)', 2) = 'St'
regexp_extract(s, 'x') = ''
regexp_replace(s, '[aeiou]', '') = 'Min St'
regexp_replace(s, '[^a-z]', '', 'g') = 'ab'
regexp_replace(s, '(\w+) (\w+)', '\2 \1') = 'St Main'

-- Dates and times
d = '2024-03-10'
d >= '2024-06-01'
d < DATE '2024-3-1'
d BETWEEN '2024-03-01' AND '2024-03-31'
d > d2
d < ts
d + 7 > d2
d - 1 = '2024-03-09'
d - d2 > 30
d + INTERVAL 1 MONTH > '2024-04-09'
d + INTERVAL 1 YEAR = '2025-02-28'
d + t > ts
d < current_date - 30 AND ok
ts < now() - INTERVAL 1 DAY AND ok
ts >= '2024-06-01'
ts < '2024-03-10 02:30'
ts > '2024-03-10T02:30:00'
ts > '2024/11/03'
ts > TIMESTAMP '2024-11-03 01:00:00.5'
ts > '2024-03-10 12:00:00+02'
ts = ts2 OR ts < fine
fine > '2024-11-03 01:00:00'
ts2 BETWEEN '2024-01-01' AND '9999-12-31'
ts - ts2 > INTERVAL '20 minutes'
ts - ts2 BETWEEN INTERVAL 1 HOUR AND INTERVAL 2 DAYS
ts - ts2 > '1 day'
ts - ts2 > INTERVAL '01:30:00'
ts + INTERVAL '1 hour 30 minutes' > '2024-11-03'
ts - INTERVAL '1.5 days' > '2024-11-02'
ts + INTERVAL (n) HOUR > '2024-11-03'
ts + n * INTERVAL '1 day' > '2024-11-06'
ts + to_minutes(i) > '2024-11-03'
date_add(d, INTERVAL 2 WEEK) > '2024-11-16'
epoch(ts - ts2) / 60 > 600
extract(epoch FROM ts - ts2) < 0
hour(ts - ts2) = 3
extract(day FROM ts - ts2) = 1
year(d) = 2025
month(ts) IN (3, 11)
day(d) = 29
hour(ts) BETWEEN 7 AND 9
minute(ts) = 30
second(ts) > 0
millisecond(ts) % 1000 = 250
quarter(d) = 4
week(d) = 1
yearweek(d) = 202501
isoyear(d) <> year(d)
dayofweek(d) IN (0, 6)
weekday(ts) = 1
isodow(d) = 7
dayofyear(d) = 366
dayofmonth(ts) = 3
decade(d) = 202 AND century(d) = 21
extract(hour FROM ts) < 6
extract(DOW FROM d) = 0
extract('year' FROM ts) = 2025
date_part('month', d) = 2
dayname(d) = 'Sunday'
monthname(ts) = 'March'
last_day(d) = d
date(ts) = '2024-12-31'
date_trunc('month', d) = '2024-03-01'
date_trunc('day', ts) = d
date_trunc('hour', ts) = ts
date_trunc('week', ts) = '2024-03-04'
date_trunc('quarter', ts) = DATE '2024-10-01'
date_trunc('year', d) = '2025-01-01'
date_diff('day', d, d2) > 100
datediff('month', d, d2) = 1
date_diff('minute', ts, ts2) > 600
date_diff('year', DATE '2024-12-31', d) = 1
time_bucket(INTERVAL '6 hours', ts) = ts
time_bucket(INTERVAL 2 MONTH, d) = '2024-03-01'
make_date(2024, 3, n + 1) < d
make_timestamp(2024, 11, 3, n, 0, 0) < ts
make_time(n, 30, 0) > t
epoch(ts) > 1720000000
epoch(d) > 1720000000
epoch_ms(ts) % 1000 = 250
epoch_us(ts) > 1720000000000000
to_timestamp(secs) > ny
epoch_ms(secs * 1000) > '2024-11-03 01:00'
strftime(ts, '%Y-%m') = '2024-03'
strftime(d, '%a %-d %b') = 'Sun 10 Mar'
strftime(ts, '%H:%M') >= '18:00'
strftime(ts, '%I %p') = '01 PM'
strftime(ts, '%S.%g') LIKE '%.250'
strftime(ny, '%H %z') = '01 -05'
strftime('%j', d) = '070'
strptime(us, '%m/%d/%Y') > '2024-06-01'
strptime(iso, '%Y-%m-%d %H:%M:%S') < ts
strptime(ymd::VARCHAR, '%Y%m%d') = d
hour(strptime(hhmm, '%H:%M')) = 9
try_strptime(us, '%d/%m/%Y') IS NULL
iso >= '2024-06-01'
t > '9:00'
t = '13:00'
t BETWEEN TIME '07:00' AND TIME '09:30:00'
hour(t) = 13
t + INTERVAL 2 HOUR < '03:00'
date_diff('minute', t, TIME '12:00') > 90

-- Zones
hour(ny) = 8
day(ny) = 10
ny >= '2024-03-10'
ny > '2024-11-03 01:30:00'
ny > '2024-03-10 02:30:00'
ny > '2024-03-10 12:00:00 UTC'
ny > '2024-03-10T12:00:00Z'
ny > '2024-03-10 12:00:00+05:30'
ny < '2024-11-03 09:00:00 Asia/Tokyo'
ny > TIMESTAMPTZ '2024-11-03 12:00:00 UTC'
ny > TIMESTAMPTZ '2024-11-03 12:00:00'
ny > TIMESTAMP WITH TIME ZONE '2024-03-10 01:00:00-08'
ny > TIMESTAMP '2024-11-03 12:00:00'
ny > DATE '2024-11-03'
ny > ts
ny > ny2
hour(ny + INTERVAL 1 DAY) = hour(ny)
hour(ny + INTERVAL 24 HOUR) <> hour(ny)
ny + INTERVAL 1 DAY = ny + INTERVAL 24 HOUR
ny + INTERVAL 3 HOUR > '2024-03-10 05:00:00'
hour(ny - INTERVAL 1 MONTH) = 1
ny - ny2 > INTERVAL 1 DAY
hour(ny AT TIME ZONE 'UTC') = 8
ny AT TIME ZONE 'Europe/Paris' > '2024-11-03 12:00'
hour(ts AT TIME ZONE 'UTC' AT TIME ZONE 'America/Los_Angeles') < 6
ts AT TIME ZONE 'Asia/Tokyo' > ny
hour(timezone('Asia/Kolkata', ny)) = 12
date_trunc('day', ny) = '2024-11-03'
date_diff('hour', ny, ny2) > 10
date_diff('day', ny, ny2) = 1
epoch(ny) > 1720000000

-- Structs, lists, maps and JSON
names.primary = 'bridge'
names['primary'] LIKE 'M%'
names."rank" >= 3
NAMES.Rank = 1
struct_extract(names, 'rank') = 2
names IS NULL
names.primary IS NULL
sources[1].dataset = 'bar'
sources[-1].confidence > 0.5
sources[2] IS NULL
len(sources) = 0
labels[1] = 'cafe'
nums[n] > 4
len(nums[2:]) = 2
array_length(labels) > 1
list_contains(labels, 'bar')
NOT list_contains(labels, kind)
contains(nums, 3)
list_contains(['bar', 'shop'], kind)
list_contains([i, n], 3)
'bar' IN labels
'bar' NOT IN labels
'bar' = ANY(labels)
NOT 3 = ANY(nums)
5 > ALL(nums)
kind = ANY(['bar', 'park'])
list_position(labels, 'bar') = 2
list_has_any(labels, ['bar', 'shop'])
list_has_all(labels, ['bar', 'shop'])
labels && ['park']
labels @> ['park']
labels = ['bar']
labels = []
nums <> []
nums = [1.0] OR nums = [2.5]
array_to_string(labels, ',') LIKE '%,bar'
len(coalesce(labels, [])) = 0
tags['name'] = 'bar'
tags['a:b'] IS NULL
tags['amenity'] IN ('bar', 'cafe')
tags.name = kind
cardinality(tags) = 2
map_contains(tags, 'name')
list_contains(map_keys(tags), 'amenity')
list_contains(map_values(tags), 'park')
(j->>'kind') = 'bar'
j->>'kind' = 'bar'
(doc->>'$.kind') LIKE 'b%'
(j->>'kind') IS NULL
(j->'a'->>'b')::INT = 2
(j->>'$.a.b') = '2'
(j->>'$.xs[0]') = 'bar'
(j->>'$.xs[#-1]') = 'bar'
(j->>'/xs/1') = 'bar'
(j->'xs'->>0) = 'shop'
j.n::INT > 4
j.a.b = 2
(j->>'ok')::BOOLEAN
json_extract(doc, '$.n')::DOUBLE > 4.5
json_extract_string(doc, 'kind') = 'park'
json_array_length(j, '$.xs') = 2
json_array_length(j->'xs') = 0
json_exists(j, '$.xs[1]')
json_valid(code)

-- Differences that docs/attributes.md lists
odd > 0 -- DuckDB: odd > 0 AND NOT isnan(odd)
odd IS NULL -- DuckDB: odd IS NULL OR isnan(odd)
isnan(odd) -- DuckDB: odd IS NULL OR isnan(odd)
i / n > 10 -- DuckDB: i / nullif(n, 0) > 10
sqrt(x) < 3 -- DuckDB: CASE WHEN x >= 0 THEN sqrt(x) < 3 END
big > 9007199254740992e0 -- DuckDB: big > 9007199254740992
big * 10000 > 90071992547409920000 -- DuckDB: big > 9007199254740992
d < '2024-03-10 12:00' -- DuckDB: d < TIMESTAMP '2024-03-10 12:00'
d - d2 > INTERVAL 3 DAY -- DuckDB: d - d2 > 3
ny > TIMESTAMP '2024-03-10 12:00:00 UTC' -- DuckDB: ny > TIMESTAMPTZ '2024-03-10 12:00:00 UTC'
hour(to_timestamp(secs)) = 8 -- DuckDB: hour(to_timestamp(secs) AT TIME ZONE 'UTC') = 8
ny::TIME > '9:00' -- DuckDB: ny::TIMESTAMP::TIME > '9:00'
digits > 50 -- DuckDB: digits::DOUBLE > 50
hhmm > '9:00' -- DuckDB: hhmm::TIME > '9:00'
hour(iso) = 1 -- DuckDB: hour(iso::TIMESTAMP) = 1
ymd >= '2024-06-01' -- DuckDB: ymd >= 20240601
secs >= '2024-06-01' -- DuckDB: secs >= epoch(DATE '2024-06-01')
wait > INTERVAL '90 minutes' -- DuckDB: wait > 5400
ts + wait > '2024-11-03' -- DuckDB: ts + to_seconds(wait) > '2024-11-03'
j.kind = 'bar' -- DuckDB: (j->>'kind') = 'bar'
j.kind IS NULL -- DuckDB: (j->>'kind') IS NULL
doc.a.b > 1 -- DuckDB: (doc->>'$.a.b')::INT > 1
j.xs[0] = 'bar' -- DuckDB: (j.xs[0]->>'$') = 'bar'
list_contains(j.xs, 'bar') -- DuckDB: list_contains(j.xs::VARCHAR[], 'bar')
labels LIKE '%bar%' -- DuckDB: labels::VARCHAR LIKE '%bar%'
addr.city = 'bridge' -- DuckDB: "addr.city" = 'bridge'
