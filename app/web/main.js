/** The page. Each part watches the state and draws itself; none calls another's drawing. */

import { ask } from "./api.js";
import { startFiles } from "./files.js";
import { startFooter } from "./footer.js";
import { startDrawing } from "./map/drawing.js";
import { startMap } from "./map/map.js";
import { startTraffic } from "./map/traffic.js";
import { startQuery } from "./query.js";
import { startScope } from "./scope.js";
import { bindControls } from "./state.js";
import { startTabs } from "./tabs.js";
import { startAnomalies, startVerdict } from "./views/anomalies.js";
import { startArea } from "./views/area.js";
import { startComparison } from "./views/comparison.js";
import { startFinding } from "./views/finding.js";
import { startForecast } from "./views/forecast.js";
import { startMatches } from "./views/matches.js";
import { startNow } from "./views/now.js";
import { startPlaces } from "./views/places.js";
import { startRoutes } from "./views/routes.js";
import { startVessel } from "./views/vessel.js";
import { startShown } from "./voyages.js";
import { followModels } from "./work.js";

bindControls();
startTabs();
startMap();
startFooter();

// Nothing is drawn until the map is over the traffic, since that settles which copy of the world is in view.
const [coverage] = await Promise.all([ask({ path: "tiles" }).catch(() => null), followModels()]);
startScope(coverage);
startTraffic();
startDrawing();
startQuery();
startFiles();
startShown();
startVerdict();
startMatches();
startComparison();
startForecast();
startFinding();
startVessel();
startArea();
startPlaces();
startRoutes();
startAnomalies();
startNow();
