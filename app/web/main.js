/** The page. Each part watches the state and draws itself; none calls another's drawing. */

import { startAnomalies, startVerdict } from "./anomalies.js";
import { startComparison } from "./comparison.js";
import { startCurl } from "./curl.js";
import { startDrawing } from "./drawing.js";
import { startFiles } from "./files.js";
import { startForecast } from "./forecast.js";
import { startMap } from "./map.js";
import { startMatches } from "./matches.js";
import { startQuery } from "./query.js";
import { startRoutes } from "./routes.js";
import { bindControls } from "./state.js";
import { startTabs } from "./tabs.js";
import { startTraffic } from "./traffic.js";

bindControls();
startTabs();
startMap();
startTraffic();
startQuery();
startDrawing();
startFiles();
startVerdict();
startMatches();
startComparison();
startForecast();
startRoutes();
startAnomalies();
startCurl();
