@echo off
rem Installed as purser.cmd and purser-mcp.cmd. It runs that program on the Node inside the app.
setlocal
set ELECTRON_RUN_AS_NODE=1
set NODE_USE_SYSTEM_CA=1
"%~dp0..\..\Purser.exe" "%~dp0..\core\dist\%~n0.cjs" %*
