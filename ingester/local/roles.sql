-- Read by `postgres --single`, which takes one statement a line. The passwords are hexadecimal.
ALTER ROLE postgres PASSWORD '{admin_password}';
CREATE ROLE ingester LOGIN CREATEDB CREATEROLE PASSWORD '{password}';
CREATE DATABASE lineage OWNER ingester;
